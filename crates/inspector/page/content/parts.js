// The parts of a message or an artifact.

import { isThought } from '../agent/chunks.js';
import { pretty } from '../agent/json.js';
import { arrange, h, patch } from '../dom.js';
import { prose } from './prose.js';
import { code, link, LONGEST_TEXT } from './widgets.js';

/** Inside an `img`, even SVG runs no script and fetches nothing. */
const IMAGE = /^image\/(png|jpeg|gif|webp|avif|bmp|svg\+xml)$/;

/** @typedef {{element: Element, show(text: string): void}} TextView */
/** @typedef {{part: Part, style?: string, element: Element, show?: TextView['show']}} PartView */

/**
 * Parts that may grow. A text grows in place, and any other part is drawn once.
 * @param {boolean} [isTyped] whether to show text just as the visitor typed it
 */
export function partList(isTyped = false) {
  const element = h('div', 'parts');
  /** @type {PartView[]} */
  let views = [];
  /** @param {Part} part @param {number} place @returns {PartView} */
  const viewOf = (part, place) => {
    const old = views[place];
    if (old?.part === part) return old;
    if (part.text === undefined) return { part, element: folded(part, attachment(part)) };
    const style = styleOf(part, isTyped || isThought(part));
    if (old?.style === style && isThought(old.part) === isThought(part)) {
      old.show?.(part.text);
      return { ...old, part };
    }
    const text = TEXT_VIEWS[style](part);
    text.show(part.text);
    return { part, style, element: folded(part, text.element), show: text.show };
  };
  return {
    element,
    /** @param {Part[]} [list] */
    show(list = []) {
      views = list.map(viewOf);
      arrange(
        element,
        views.map((view) => view.element),
      );
    },
  };
}

/** @param {Part} part @param {Element} content */
function folded(part, content) {
  const label = isThought(part) ? 'Thought' : typeOf(part) === 'application/schema+json' && 'Schema';
  return label ? h('details', 'quiet', h('summary', '', label), content) : content;
}

/** @param {Part} part */
const typeOf = ({ mediaType = '' }) => mediaType.split(';')[0].trim().toLowerCase();

/** @param {Part} part @param {boolean} isTyped */
function styleOf(part, isTyped) {
  const type = typeOf(part);
  if ((part.text ?? '').length > LONGEST_TEXT) return 'long';
  if (type === '' || type === 'text/markdown') return isTyped ? 'plain' : 'markdown';
  return type === 'text/plain' ? 'plain' : 'code';
}

/** @type {Record<ReturnType<typeof styleOf>, (part: Part) => TextView>} */
const TEXT_VIEWS = {
  markdown: prose,
  plain: () => patched((text) => h('p', 'plain-text', text)),
  code: () => patched(code),
  long: longText,
};

/** @param {(text: string) => Element} draw @returns {TextView} */
function patched(draw) {
  const element = draw('');
  return { element, show: (text) => patch(element, draw(text)) };
}

/** @param {Part} part @returns {TextView} */
function longText(part) {
  const start = patched(code);
  let whole = '';
  const element = h(
    'div',
    'parts',
    start.element,
    file(part.filename ?? 'text.txt', typeOf(part), () => whole),
  );
  return { element, show: (text) => start.show((whole = text)) };
}

/** A part that is no text. @param {Part} part @returns {Element} */
function attachment(part) {
  const { raw, url, data, filename, isDropped } = part;
  const type = typeOf(part);
  if (isDropped)
    return h('div', 'file', h('span', '', filename ?? 'file', h('small', '', 'too large to keep over a reload')));
  if (raw !== undefined) {
    const bytes = () => Uint8Array.from(atob(raw), (character) => character.charCodeAt(0));
    const about = [type, size(raw)].filter(Boolean).join(' · ');
    const picture = IMAGE.test(type) && h('img', { src: `data:${type};base64,${raw}`, alt: filename ?? 'An image' });
    return h('div', 'parts', picture, file(filename ?? 'file', about, bytes));
  }
  if (url !== undefined) {
    const inline = /^data:([^;,]*);base64,([\w+/=]*)$/.exec(url);
    if (inline) return attachment({ raw: inline[2], mediaType: inline[1], filename });
    return h(
      'div',
      'file',
      h('span', '', link(url, filename ?? url), h('small', '', type ? `${type} · ` : '', 'a link, not fetched')),
    );
  }
  return data === undefined ? h('p', 'quiet', 'A part of an unknown kind; see Wire.') : code(pretty(data));
}

/** @param {string} name @param {string} about @param {() => BlobPart} content */
function file(name, about, content) {
  const save = () => {
    // With the agent's own media type, the browser could open the file as a page of our origin.
    const href = URL.createObjectURL(new Blob([content()], { type: 'application/octet-stream' }));
    h('a', { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const button = h('button', { className: 'small', ariaLabel: `Save ${name}`, onclick: save }, 'Save');
  return h('div', 'file', h('span', '', name, h('small', '', about)), button);
}

/** That of the bytes in this base64. @param {string} raw */
export function size(raw) {
  const bytes = Math.floor((raw.replace(/=?=$/, '').length * 3) / 4);
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}
