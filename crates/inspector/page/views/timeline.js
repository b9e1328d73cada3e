// One task's states, messages and artifacts, followed as they come.

import { conversation } from '../agent/conversation.js';
import { cancel, follow } from '../agent/follow.js';
import { session } from '../agent/session.js';
import { stateOf, TaskLog } from '../agent/task-log.js';
import { entryContent, isFromCaller } from '../content/entries.js';
import { badge, clock, facts, smallButton, waiting } from '../content/widgets.js';
import { drawings, fill, h, patch } from '../dom.js';

/**
 * It follows its task between `resume` and `pause`.
 * @param {string} id
 * @param {{onStatus: (status?: TaskStatus) => void, openChat: () => void}} listeners
 */
export function timeline(id, { onStatus, openChat }) {
  const log = TaskLog.of(id);
  const title = h('div', 'row');
  const about = h('div');
  const steps = h('ol', 'steps');
  const entries = drawings(drawEntry);
  let following = new AbortController();
  let drawnHead = '';

  function drawHead() {
    // A button that is replaced under the pointer loses its click, and progress may come many times a second.
    const head = JSON.stringify([log.state, log.contextId, Boolean(log.status), log.isStale]);
    if (head === drawnHead) return;
    drawnHead = head;
    const hasFailed = log.isStale || log.isGone;
    const state = log.status || hasFailed ? badge(log.state) : waiting('fetching');
    fill(title, h('h2', '', 'Task'), state, h('span', 'gap'), log.status && buttons(log, openChat));
    const ids = facts([
      ['Id', h('span', 'id', id)],
      ['Context', h('span', 'id', log.contextId)],
    ]);
    patch(about, h('div', '', ids));
  }

  /** @param {Entry} entry */
  function showEntry(entry) {
    const element = entries.show(entry);
    if (element) steps.append(element);
  }

  /** @param {Entry} entry */
  function onEntry(entry) {
    showEntry(entry);
    if (entry.kind !== 'status' && entry.kind !== 'note') return;
    entries.flush();
    drawHead();
    if (log.status) onStatus(log.status);
  }

  function pause() {
    following.abort();
    log.watchers.delete(onEntry);
  }

  function resume() {
    pause();
    const { signal } = (following = new AbortController());
    log.entries.forEach(showEntry);
    log.watchers.add(onEntry);
    drawHead();
    if (!log.isFed) follow(log, { signal, streams: Boolean(session.card.capabilities?.streaming), endsAtPause: false });
  }

  return { id, element: h('div', 'sheet', title, about, steps), pause, resume };
}

/** @param {TaskLog} log @param {() => void} openChat */
function buttons(log, openChat) {
  const continueTask = () => {
    openChat();
    if (conversation.task !== log) conversation.continueTask(log);
  };
  const continueContext = () => {
    openChat();
    if (conversation.contextId !== log.contextId) conversation.continueTask(log);
    conversation.leaveTask();
  };
  return [
    !log.hasEnded && smallButton('Continue task', continueTask),
    log.contextId && smallButton('Continue context', continueContext),
    !log.hasEnded && h('button', { className: 'small danger', onclick: () => cancel(log) }, 'Cancel task'),
  ];
}

/** @param {Entry} entry */
function drawEntry(entry) {
  const content = entryContent(entry);
  if (entry.kind === 'note') return { ...content, element: h('li', '', content.element) };
  const title = h('div', 'row');
  const redraw = () => {
    patch(title, h('div', '', titleOf(entry), h('span', 'gap'), clock(entry.at)));
    content.redraw();
  };
  return { element: h('li', '', title, content.element), redraw };
}

/** @param {Exclude<Entry, {kind: 'note'}>} entry */
function titleOf(entry) {
  if (entry.kind === 'status') return [badge(stateOf(entry.status))];
  if (entry.kind === 'message') return [h('strong', '', isFromCaller(entry) ? 'Caller' : 'Agent')];
  const { name } = entry.artifact;
  const chunks = entry.chunks > 1 && h('small', '', `${entry.chunks} chunks`);
  return [h('strong', '', 'Artifact'), name && h('span', 'clipped', name), chunks];
}
