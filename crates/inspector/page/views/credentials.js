// The dialog for credentials and extensions, with a field for each scheme in the card.

import { session } from '../agent/session.js';
import { problem } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';

/** For a card that names no scheme, or cannot be read without credentials. @type {Record<string, SecurityScheme>} */
const USUAL = { bearer: { httpAuthSecurityScheme: { scheme: 'bearer' } } };

/** @typedef {{name: string, scheme: SecurityScheme, secret: string}} Field */

/** @param {SecurityScheme} scheme */
export function describeScheme({ apiKeySecurityScheme: key, httpAuthSecurityScheme: http, ...other }) {
  if (key) return `API key in the ${key.location ?? '(no location)'} ${key.name ?? '(no name)'}`;
  if (http) return isBasic({ httpAuthSecurityScheme: http }) ? 'Name and password' : `${capital(http.scheme)} token`;
  if (other.mtlsSecurityScheme) return 'Client certificate';
  return other.openIdConnectSecurityScheme ? 'OpenID Connect token' : 'OAuth 2 token';
}

/** @param {SecurityScheme} scheme */
const isBasic = (scheme) => scheme.httpAuthSecurityScheme?.scheme?.toLowerCase() === 'basic';

const capital = (word = 'bearer') => word.charAt(0).toUpperCase() + word.slice(1);

export function startCredentials() {
  const dialog = find('dialog', 'credentials');
  const form = find('form', 'credentials-form');
  const opener = find('button', 'open-credentials');
  const lines = find('textarea', 'headers');
  const trouble = find('div', 'credentials-trouble');
  /** What is in use. The dialog is drawn from this each time, so closing it discards what was typed. */
  let used = { fields: /** @type {Field[]} */ ([]), lines: '' };

  opener.onclick = () => {
    const fields = fieldsBeside(used.fields);
    const boxes = (session.card.capabilities?.extensions ?? []).map((each) =>
      h('input', { type: 'checkbox', value: each.uri ?? '', checked: session.asksFor(each) }),
    );
    const labels = boxes.map((box) => h('label', '', box, h('span', 'id', box.value)));
    fill(find('div', 'schemes'), fields.map(drawField));
    fill(find('div', 'extensions'), labels.length > 0 && h('fieldset', '', h('legend', '', 'Extensions'), labels));
    fill(trouble);
    lines.value = used.lines;
    form.onsubmit = (event) => {
      event.preventDefault();
      use(
        fields.filter(({ secret }) => secret),
        boxes,
      );
    };
    dialog.showModal();
  };

  /** @param {Field[]} fields @param {HTMLInputElement[]} boxes */
  function use(fields, boxes) {
    let credentials;
    try {
      credentials = gather(fields, lines.value);
    } catch (error) {
      return fill(trouble, problem(error));
    }
    used = { fields, lines: lines.value };
    for (const box of boxes) session.extensions.set(box.value, box.checked);
    session.useCredentials(credentials);
    opener.classList.toggle('set', session.hasCredentials);
    dialog.close();
  }

  find('button', 'close-credentials').onclick = () => dialog.close();
  dialog.onclose = () => {
    // The event comes late, perhaps after the dialog has been opened again.
    if (dialog.open) return;
    fill(find('div', 'schemes'));
    lines.value = '';
  };
}

/**
 * A field for each scheme in the card. One that is in use outlives a card that no longer names it.
 * @param {Field[]} used
 */
function fieldsBeside(used) {
  const unused = Object.entries(session.card.securitySchemes ?? USUAL)
    .filter(([name, scheme]) => !scheme.mtlsSecurityScheme && !used.some((field) => field.name === name))
    .map(([name, scheme]) => ({ name, scheme, secret: '' }));
  return [...used.map((field) => ({ ...field })), ...unused].sort((one, other) => one.name.localeCompare(other.name));
}

/** @param {Field} field */
function drawField(field) {
  const placeholder = isBasic(field.scheme) ? 'name:password' : '';
  const input = h('input', { type: 'password', autocomplete: 'off', placeholder, value: field.secret });
  input.oninput = () => (field.secret = input.value.trim());
  return h('label', 'field', describeScheme(field.scheme), input);
}

/** Throws if what was typed cannot be sent as it stands. @param {Field[]} fields @param {string} lines */
function gather(fields, lines) {
  /** @type {Credentials} */
  const credentials = { headers: [], keys: {} };
  /** Where in the dialog each header is set. @type {Map<string, string>} */
  const sources = new Map();
  /** @param {string} source @param {string} name @param {string} value */
  const addHeader = (source, name, value) => {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || !/^[ -~]*$/.test(value)) {
      throw new SyntaxError(`${source}: a header is written as Name: value, in ASCII`);
    }
    const rival = sources.get(name.toLowerCase());
    if (rival && rival !== source)
      throw new Error(`${source} would override ${rival}, since both set ${name}; clear one`);
    sources.set(name.toLowerCase(), source);
    credentials.headers.push([name, value]);
  };
  for (const { name, scheme, secret } of fields) {
    const key = scheme.apiKeySecurityScheme;
    const source = `${describeScheme(scheme)} (${name})`;
    if (key && /^(query|cookie)$/i.test(key.location ?? '')) credentials.keys[name] = secret;
    else if (key) addHeader(source, key.name ?? '', secret);
    else addHeader(source, 'authorization', authorization(scheme, secret));
  }
  for (const line of lines.split('\n').filter((each) => each.trim())) {
    const colon = line.indexOf(':');
    addHeader('Other headers', line.slice(0, Math.max(colon, 0)).trim(), line.slice(colon + 1).trim());
  }
  return credentials;
}

/** @param {SecurityScheme} scheme @param {string} secret */
function authorization(scheme, secret) {
  if (isBasic(scheme)) return `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(secret)))}`;
  return `${capital(scheme.httpAuthSecurityScheme?.scheme)} ${secret}`;
}
