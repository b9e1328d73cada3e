// Elements from the events of parsed Markdown.

import { h } from '../dom.js';
import { link } from './widgets.js';

/** Anything deeper is drawn at this depth, since a browser's layout recurses. */
const DEEPEST = 24;
/** The page's own headings have the first two levels. */
const HEADINGS = /** @type {const} */ (['h3', 'h4', 'h5']);
const TAGS = /** @type {const} */ ({
  paragraph: 'p',
  quote: 'blockquote',
  codeBlock: 'pre',
  item: 'li',
  rule: 'hr',
  table: 'table',
  headRow: 'tr',
  row: 'tr',
  emphasis: 'em',
  strong: 'strong',
  strikethrough: 'del',
  code: 'code',
});

/** @typedef {{start?: MarkdownElement, element: HTMLElement}} Open */

/** @param {MarkdownEvent[]} events */
export function build(events) {
  const root = h('div');
  /** @type {Open[]} */
  const open = [{ element: root }];
  for (const event of events) {
    const { start, element } = open[open.length - 1];
    if (event === 'end') {
      if (start) finish(start, element);
      open.pop();
    } else if ('text' in event) {
      element.append(event.text);
    } else if (open.length > DEEPEST) {
      open.push({ element });
    } else {
      open.push({ start: event.start, element: element.appendChild(create(event.start, open)) });
    }
  }
  // A list or a quotation in Hebrew or Arabic has its marks on the right.
  for (const block of root.children) if (block.tagName !== 'PRE') block.setAttribute('dir', 'auto');
  return root;
}

/** @param {MarkdownElement} start @param {Open[]} open @returns {HTMLElement} */
function create(start, open) {
  switch (start.kind) {
    case 'heading':
      return h(HEADINGS[start.level - 1] ?? 'h6');
    case 'list':
      return start.start === null ? h('ul') : h('ol', { start: start.start });
    case 'link':
      return link(start.url);
    case 'image':
      // Fetching an image would tell its server who reads what, so it is only a link.
      return link(start.url, 'Image: ');
    case 'cell':
      return cell(open);
    default:
      return h(TAGS[start.kind]);
  }
}

/** @param {Open[]} open */
function cell(open) {
  const [table, row] = open.slice(-2);
  const element = h(row.start?.kind === 'headRow' ? 'th' : 'td');
  const column = row.element.childElementCount;
  if (table.start?.kind === 'table') element.className = `align-${table.start.alignments[column]}`;
  return element;
}

/** @param {MarkdownElement} start @param {HTMLElement} element */
function finish(start, element) {
  const isUnnamed = 'url' in start && element.childNodes.length === (start.kind === 'image' ? 1 : 0);
  if (isUnnamed) element.append(start.url);
  // Code and HTML come with the end of their last line.
  const last = element.lastChild;
  if (last instanceof Text && last.data.endsWith('\n')) last.deleteData(last.length - 1, 1);
}
