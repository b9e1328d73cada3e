// The conversation, and the controls around it.

import { conversation } from '../agent/conversation.js';
import { cancel } from '../agent/follow.js';
import { session } from '../agent/session.js';
import { stateOf } from '../agent/task-log.js';
import { fill, find, h, patch } from '../dom.js';
import { exampleButton } from './card.js';
import { focusComposer } from './composer.js';
import { turnView } from './turn.js';

/** @typedef {import('../agent/turn.js').Turn} Turn */

const MOST_EXAMPLES = 8;

const talk = find('div', 'talk');
const scroller = find('div', 'talk-scroller');
const streaming = find('input', 'stream');
/** @type {WeakMap<Turn, ReturnType<typeof turnView>>} */
const views = new WeakMap();

/** @param {string} text */
export function sendExample(text) {
  // An example is a new request, and never the answer to a question.
  conversation.leaveTask();
  conversation.send([{ text }]);
  focusComposer();
}

export function startChat() {
  /** @param {string} id @param {() => void} action */
  const onClick = (id, action) => {
    find('button', id).onclick = () => {
      action();
      focusComposer();
    };
  };
  onClick('cancel', () => conversation.task && cancel(conversation.task));
  onClick('stop', () => conversation.leaveTask());
  onClick('catch-up', () => conversation.catchUp());
  onClick('new-talk', () => conversation.clear());
  streaming.onchange = () => (conversation.wantsStreams = streaming.checked);
  conversation.watchers.add(onChange);
  session.on('card', showWelcome);
  keepAtEnd();
  showControls();
}

/** @param {Turn} [turn] @param {Entry} [entry] */
function onChange(turn, entry) {
  if (conversation.turns.length === 0) fill(talk);
  const view = turn && conversation.turns.length > 0 && (views.get(turn) ?? addTurn(turn));
  if (view && entry) view.showEntry(entry);
  else if (view) view.showState();
  if (!entry) showControls();
}

/** @param {Turn} turn */
function addTurn(turn) {
  const view = turnView(turn);
  views.set(turn, view);
  talk.append(...view.elements);
  scroller.scrollTop = scroller.scrollHeight;
  return view;
}

function showWelcome() {
  const { name, description, skills = [], capabilities } = session.card;
  const examples = skills.flatMap((skill) => skill.examples ?? []).slice(0, MOST_EXAMPLES);
  const buttons = examples.map((example) => exampleButton(example, sendExample));
  const hasCard = Object.keys(session.card).length > 0;
  fill(
    find('div', 'welcome'),
    hasCard && [h('h2', '', name), h('p', 'quiet', description), h('div', 'chips', buttons)],
  );
  streaming.disabled = !capabilities?.streaming;
}

function showControls() {
  const { task, isBusy, contextId, turns } = conversation;
  const isAsked = Boolean(task?.isPaused) && !isBusy;
  const needsAuthorization = stateOf(task?.status) === 'auth required';
  const question = needsAuthorization ? 'The task waits for authorization.' : 'The agent waits for your answer.';
  patch(find('p', 'asked'), h('p', '', isAsked && `${question} Your next message goes to the same task.`));
  patch(
    find('span', 'context'),
    h('span', '', contextId ? ['Context ', h('span', 'id', contextId)] : 'No context yet'),
  );
  const isOpen = Boolean(task && !task.hasEnded);
  find('button', 'send').disabled = isBusy;
  find('button', 'cancel').hidden = !isOpen;
  find('button', 'stop').hidden = !isBusy;
  find('button', 'catch-up').hidden = isBusy || !isOpen || !task?.isStale;
  find('div', 'welcome').hidden = turns.length > 0;
  streaming.checked = conversation.wantsStreams;
}

/** Follows growing content, unless the reader has scrolled up or selected some. */
function keepAtEnd() {
  let end = 0;
  const observer = new ResizeObserver(() => {
    // While another view shows, this one has no size.
    if (scroller.clientHeight === 0) return;
    const selection = getSelection();
    const hasSelected = selection && !selection.isCollapsed && talk.contains(selection.anchorNode);
    if (scroller.scrollTop >= end - 40 && !hasSelected) scroller.scrollTop = scroller.scrollHeight;
    end = scroller.scrollHeight - scroller.clientHeight;
  });
  observer.observe(talk);
  observer.observe(scroller);
}
