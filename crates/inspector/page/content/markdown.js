// Markdown's blocks, built as elements. Text that breaks off anywhere, as a stream's does, is still drawn.

import { h } from '../dom.js';
import { inline } from './inline.js';

const DEEPEST = 12;
const FENCE = /^ {0,3}(`{3,}(?!`)|~{3,}(?!~))[^`]*$/;
const HEADING = /^(#{1,6}) (.*)/;
const RULE = /^ {0,3}([-*_])(?: ?\1){2,80} ?$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^ {0,3}(?:[-*+]|(\d{1,9})[.)]) /;
const DIVIDER = /^ *:?-+:? *$/;

/**
 * Reads the block that begins at a line, if it is of this kind. Gives it, and the line after it.
 * @typedef {(lines: string[], first: number, depth: number) => [Element, number] | undefined} Reader
 */

/** @param {string} text */
export const markdown = (text) => h('div', 'markdown', blocks(text.split(/\r?\n/), 0));

/** @param {string[]} lines @param {number} depth @returns {Element[]} */
function blocks(lines, depth) {
  if (depth > DEEPEST) return [h('p', '', lines.join('\n'))];
  const elements = [];
  for (let at = 0; at < lines.length;) {
    if (!lines[at].trim()) {
      at += 1;
      continue;
    }
    let read;
    for (const reader of [fence, heading, rule, quote, list, table]) read ??= reader(lines, at, depth);
    const [element, next] = read ?? paragraph(lines, at);
    elements.push(element);
    at = next;
  }
  return elements;
}

/**
 * The first line from here on that fails the test.
 * @param {string[]} lines @param {number} from @param {(line: string, at: number) => unknown} test
 */
function skip(lines, from, test) {
  while (from < lines.length && test(lines[from], from)) from += 1;
  return from;
}

/** @type {Reader} */
function fence(lines, first) {
  const mark = FENCE.exec(lines[first])?.[1];
  if (!mark) return;
  const end = skip(lines, first + 1, (line) => !line.trimStart().startsWith(mark));
  return [h('pre', '', lines.slice(first + 1, end).join('\n')), end + 1];
}

/** @type {Reader} */
function heading(lines, first) {
  const match = HEADING.exec(lines[first]);
  // The page's own headings have the first two levels.
  const tags = /** @type {const} */ (['h3', 'h4', 'h5']);
  return match ? [h(tags[match[1].length - 1] ?? 'h6', '', inline(match[2])), first + 1] : undefined;
}

/** @type {Reader} */
function rule(lines, first) {
  return RULE.test(lines[first]) ? [h('hr'), first + 1] : undefined;
}

/** @type {Reader} */
function quote(lines, first, depth) {
  const end = skip(lines, first, (line) => QUOTE.test(line));
  if (end === first) return;
  const inside = lines.slice(first, end).map((line) => line.replace(QUOTE, ''));
  return [h('blockquote', '', blocks(inside, depth + 1)), end];
}

/** @type {Reader} */
function list(lines, first, depth) {
  const opening = ITEM.exec(lines[first]);
  if (!opening) return;
  const element = opening[1] ? h('ol', { start: Number(opening[1]) }) : h('ul');
  let at = first;
  for (let item; (item = ITEM.exec(lines[at] ?? '')) && !item[1] === !opening[1];) {
    const indent = ' '.repeat(item[0].search(/\S/) + 2);
    const end = skip(lines, at + 1, (line) => !line.trim() || line.startsWith(indent));
    const margin = new RegExp(`^ {0,${item[0].length}}`);
    const rest = lines.slice(at + 1, end).map((line) => line.replace(margin, ''));
    element.append(h('li', '', blocks([lines[at].slice(item[0].length), ...rest], depth + 1)));
    at = end;
  }
  return [element, at];
}

/** @param {string} line */
const cells = (line) =>
  line
    .trim()
    .replace(/^\||\|$/g, '')
    .split(/(?<!\\)\|/);

/** @param {string[]} lines @param {number} at */
const isTable = (lines, at) =>
  lines[at].includes('|') && lines[at + 1]?.includes('|') && cells(lines[at + 1]).every((cell) => DIVIDER.test(cell));

/** @type {Reader} */
function table(lines, first) {
  if (!isTable(lines, first)) return;
  const end = skip(lines, first + 2, (line) => line.includes('|'));
  /** @param {'th' | 'td'} tag @param {string} line */
  const row = (tag, line) =>
    h(
      'tr',
      '',
      cells(line).map((cell) => h(tag, '', inline(cell.trim()))),
    );
  const body = lines.slice(first + 2, end).map((line) => row('td', line));
  return [h('table', '', h('thead', '', row('th', lines[first])), h('tbody', '', body)), end];
}

/** @param {string[]} lines @param {number} first @returns {[Element, number]} */
function paragraph(lines, first) {
  /** @param {string} line @param {number} at */
  const opensBlock = (line, at) =>
    [FENCE, HEADING, RULE, QUOTE, ITEM].some((kind) => kind.test(line)) || isTable(lines, at);
  const end = skip(lines, first + 1, (line, at) => line.trim() && !opensBlock(line, at));
  return [h('p', '', inline(lines.slice(first, end).join('\n'))), end];
}
