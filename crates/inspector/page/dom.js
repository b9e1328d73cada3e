// Making and finding elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */
/** An element that can be brought up to date in place. @typedef {{element: Element, redraw(): void}} Drawing */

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
 * Gives an element these children, and leaves alone those that it has. One that is taken out loses its focus and selection.
 * @param {Element} element
 * @param {Element[]} children
 */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

/**
 * Makes an element's content that of a model, and changes only what differs, so that a selection survives.
 * It does not compare listeners, so the content must have none.
 * @param {Node} element
 * @param {Node} model
 */
export function patch(element, model) {
  model.normalize();
  const present = [...element.childNodes];
  const wanted = [...model.childNodes];
  for (const [place, node] of wanted.entries()) {
    const old = present[place];
    if (!old) element.appendChild(node);
    else if (old.isEqualNode(node)) continue;
    else if (old instanceof Text && node instanceof Text) rewrite(old, node.data);
    else if (old.cloneNode().isEqualNode(node.cloneNode())) patch(old, node);
    else old.replaceWith(node);
  }
  present.slice(wanted.length).forEach((old) => old.remove());
}

/** @param {Text} node @param {string} text */
function rewrite(node, text) {
  const old = node.data;
  let same = 0;
  while (same < old.length && old[same] === text[same]) same += 1;
  node.replaceData(same, old.length - same, text.slice(same));
}

/**
 * Keeps one drawing for each item, and redraws those that changed a few times a second, however fast they change.
 * @template {object} Item
 * @param {(item: Item) => Drawing} create
 */
export function drawings(create) {
  /** @type {WeakMap<Item, Drawing>} */
  const known = new WeakMap();
  /** @type {Set<Drawing>} */
  const stale = new Set();
  const flush = () => {
    for (const drawing of stale) drawing.redraw();
    stale.clear();
  };
  return {
    flush,
    /** Gives the item's element if the item is new. @param {Item} item */
    show(item) {
      const drawing = known.get(item);
      if (drawing) {
        if (stale.size === 0) setTimeout(flush, 50);
        stale.add(drawing);
        return undefined;
      }
      const fresh = create(item);
      known.set(item, fresh);
      fresh.redraw();
      return fresh.element;
    },
  };
}
