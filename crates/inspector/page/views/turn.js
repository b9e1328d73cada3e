// One turn of the conversation: the caller's message, the answer, and how it stands.

import { entryContent } from '../content/entries.js';
import { partList } from '../content/parts.js';
import { badge, waiting } from '../content/widgets.js';
import { drawings, fill, h, patch } from '../dom.js';

/** @typedef {import('../agent/turn.js').Turn} Turn */

/** @param {Turn} turn */
export function turnView(turn) {
  const said = partList(true);
  said.show(turn.parts);
  const mine = h('article', 'mine', said.element);
  const body = h('div', 'parts');
  const state = h('div', 'state');
  const entries = drawings(drawEntry);
  let drawn = '';
  return {
    elements: [mine, h('article', 'theirs', body, state)],
    /** @param {Entry} entry */
    showEntry(entry) {
      const element = entries.show(entry);
      if (element) body.append(element);
    },
    showState() {
      // A state must not show before the content that led to it.
      entries.flush();
      const standing = JSON.stringify([turn.delivery, turn.task]);
      if (standing === drawn) return;
      drawn = standing;
      mine.classList.toggle('undelivered', turn.delivery === 'unsent' || turn.delivery === 'unconfirmed');
      fill(state, drawState(turn));
    },
  };
}

/** @param {Entry} entry */
function drawEntry(entry) {
  const content = entryContent(entry);
  if (entry.kind !== 'artifact') return content;
  const caption = h('div', 'caption');
  const redraw = () => {
    patch(caption, h('div', '', entry.artifact.name));
    caption.hidden = !entry.artifact.name;
    content.redraw();
  };
  return { element: h('div', 'artifact', caption, content.element), redraw };
}

/** @param {Turn} turn */
function drawState({ delivery, task }) {
  if (delivery === 'sending') return [waiting('waiting for the agent')];
  if (delivery === 'unsent') return [badge('not sent', 'bad')];
  if (delivery === 'unconfirmed') return [badge('not confirmed', 'warn'), h('small', '', 'The agent may have got it.')];
  if (!task) return [];
  return [task.state ? badge(task.state) : waiting('waiting for a state'), h('span', 'quiet id clipped', task.id)];
}
