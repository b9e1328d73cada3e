// Making and finding elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties or just the class
 * @param {(Child | Child[])[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  if (properties) Object.assign(element, typeof properties === 'string' ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 */
export function find(tag, id) {
  const element = document.querySelector(`${tag}#${id}`);
  if (!element) throw new Error(`the page has no ${tag}#${id}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Keeps one element for each item, and draws those that changed a few times a second, however fast they change.
 * @template Item
 * @param {(item: Item) => Child[]} draw
 */
export function drawings(draw) {
  /** @type {WeakMap<Item & object, Element>} */
  const elements = new WeakMap();
  /** @type {Set<Item & object>} */
  const stale = new Set();
  const flush = () => {
    for (const item of stale) fill(/** @type {Element} */ (elements.get(item)), draw(item));
    stale.clear();
  };
  return {
    /** @param {Item & object} item @param {Element} element */
    add(item, element) {
      elements.set(item, element);
      fill(element, draw(item));
      return element;
    },
    /** Says whether the item has an element. @param {Item & object} item */
    update(item) {
      if (!elements.has(item)) return false;
      if (stale.size === 0) setTimeout(flush, 50);
      stale.add(item);
      return true;
    },
  };
}
