// A text that shows as Markdown or as it was sent, and that may still be growing.
//
// What comes shows at once, unformatted. Then the whole text is parsed, since its end can change its beginning. The
// pause before the next parse grows with the text, so a stream costs the same each second, however long it is.

import { parseMarkdown } from '../agent/markdown.js';
import { h, patch } from '../dom.js';
import { build } from './markdown.js';

const SHORTEST_PAUSE = 500;
const CHARACTERS_PER_MILLISECOND = 100;

/** @returns {import('./parts.js').TextView} */
export function prose() {
  const formatted = h('div', 'markdown');
  const source = h('p', { className: 'plain-text', hidden: true });
  const toggle = h('button', { className: 'small plain', hidden: true }, 'Show as sent');
  let text = '';
  /** How much of the text is in `formatted`. */
  let drawnLength = 0;
  let isParsing = false;

  toggle.onclick = () => {
    formatted.hidden = !formatted.hidden;
    source.hidden = !formatted.hidden;
    toggle.textContent = formatted.hidden ? 'Show formatted' : 'Show as sent';
    drawSource();
  };

  function drawSource() {
    patch(source, h('p', '', !source.hidden && text));
  }

  /** @param {Element} root */
  function drawRest(root) {
    const rest = text.slice(drawnLength);
    if (!rest.trim()) return;
    appendUnformatted(root, rest);
    drawnLength = text.length;
  }

  async function parseUntilCurrent() {
    isParsing = true;
    for (let asked = ''; asked !== text;) {
      asked = text;
      const events = await parseMarkdown(asked);
      if (events && text.startsWith(asked)) {
        const model = build(events);
        toggle.hidden = source.hidden && isVerbatim(model, asked);
        // The parser drops white space at the end, which the next chunk may need.
        drawnLength = asked.trimEnd().length;
        drawRest(model);
        patch(formatted, model);
      }
      formatted.ariaBusy = String(asked !== text);
      await new Promise((resume) => setTimeout(resume, SHORTEST_PAUSE + text.length / CHARACTERS_PER_MILLISECOND));
      formatted.ariaBusy = String(asked !== text);
    }
    isParsing = false;
  }

  return {
    element: h('div', 'prose', formatted, source, toggle),
    show(next) {
      if (next === text) return;
      if (!next.startsWith(text)) {
        formatted.replaceChildren();
        drawnLength = 0;
      }
      text = next;
      drawRest(formatted);
      drawSource();
      formatted.ariaBusy = 'true';
      if (!isParsing) parseUntilCurrent();
    },
  };
}

/** Whether formatting has left every character in its place. @param {Element} model @param {string} text */
const isVerbatim = (model, text) =>
  [...model.children].map((block) => block.textContent).join('\n\n') === text.trimEnd();

/** Adds text to the last block that takes running text. @param {Element} root @param {string} text */
function appendUnformatted(root, text) {
  let block = root;
  while (block.lastChild instanceof Element && block.lastChild.matches('p, pre, blockquote, ul, ol, li')) {
    block = block.lastChild;
  }
  if (block === root) block = root.appendChild(h('p', { dir: 'auto' }));
  if (block.lastChild instanceof Text) block.lastChild.appendData(text);
  else block.append(text);
}
