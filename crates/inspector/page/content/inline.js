// Markdown within a line. HTML is not markup here, and stays text.

import { h } from '../dom.js';
import { link } from './widgets.js';

const DEEPEST = 6;

// Each span has a longest length, so that text full of unclosed marks takes linear time.
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>.{1,1000}?)(?<!`)\k<ticks>(?!`)/,
    /(?<image>!?)\[(?<label>[^[\]]{0,500})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /(?<bare>https?:\/\/[^\s<>"]{0,2000}[^\s<>".,;:!?')\]*])/,
    /\*\*(?<strong>\S.{0,1000}?)(?<=\S)\*\*(?!\*)/,
    /(?<!\w)__(?<alsoStrong>\S.{0,1000}?)(?<=\S)__(?!\w)/,
    /\*(?<em>[^\s*](?:\*\*|[^*]){0,1000}?)(?<=\S)\*(?!\*)/,
    /(?<!\w)_(?<alsoEm>[^\s_][^_]{0,1000})(?<=\S)_(?!\w)/,
    /~~(?<del>\S.{0,1000}?)(?<=\S)~~/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gs',
);

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function inline(text, depth = 0) {
  if (depth > DEEPEST) return [text];
  const nodes = [];
  let done = 0;
  for (const match of text.matchAll(SPAN)) {
    nodes.push(text.slice(done, match.index), span(match.groups ?? {}, depth + 1));
    done = match.index + match[0].length;
  }
  return [...nodes, text.slice(done)];
}

/** @param {Record<string, string | undefined>} groups @param {number} depth */
function span({ escaped, code, image, label, target, bare, strong, alsoStrong, em, alsoEm, del }, depth) {
  if (escaped) return escaped;
  if (code) return h('code', '', code);
  // Fetching an image would tell its server who reads what, so it is only a link.
  if (target && image) return link(target, `Image: ${label || target}`);
  if (target) return link(target, ...inline(label || target, depth));
  if (bare) return link(bare, bare);
  const tag = del ? 'del' : (em ?? alsoEm) ? 'em' : 'strong';
  return h(tag, '', inline(strong ?? alsoStrong ?? em ?? alsoEm ?? del ?? '', depth));
}
