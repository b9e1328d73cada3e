// JSON whose large integers stay exact, where the browser can keep them so.

/** @param {string} text */
export function parse(text) {
  return JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source } = {}) => {
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isRounded && source && JSON.rawJSON ? JSON.rawJSON(source) : value;
  });
}

/** @param {unknown} value */
export const pretty = (value) => JSON.stringify(value, null, 2);

/** Indents text if it is JSON. @param {string} text */
export function indented(text) {
  try {
    return pretty(parse(text));
  } catch {
    return text;
  }
}
