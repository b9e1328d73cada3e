// The list of tasks, with its filters. It is updated in place, so that the reader keeps theirs.

import { wasAborted } from '../agent/backend.js';
import { session } from '../agent/session.js';
import { stateOf, STATES, TaskLog } from '../agent/task-log.js';
import { drawNote } from '../content/notes.js';
import { badge, clock, problem, waiting } from '../content/widgets.js';
import { arrange, fill, find, h, patch } from '../dom.js';
import { timeline } from './timeline.js';

const PAGE_SIZE = 30;

/** @typedef {{element: Element, button: HTMLButtonElement, draw(status?: TaskStatus): void}} Row */

const list = find('ul', 'task-list');
const scroller = find('div', 'task-scroller');
const count = find('div', 'task-count');
const notes = find('div', 'list-notes');
const end = find('div', 'list-end');
let loading = new AbortController();
/** By their tasks' ids, in the order of the list. @type {Map<string, Row>} */
let rows = new Map();
/** @type {ReturnType<typeof timeline> | undefined} */
let selected;
let openChat = () => {};

/** Gives the function that tells the view whether it is shown. @param {() => void} onContinue */
export function startTasks(onContinue) {
  openChat = onContinue;
  const options = STATES.map((state) =>
    h('option', { value: `TASK_STATE_${state.replace(' ', '_').toUpperCase()}` }, state),
  );
  find('select', 'filter-state').append(...options);
  const filters = find('form', 'filters');
  filters.onchange = () => load(filter(), { atLeast: 0 });
  filters.onsubmit = (event) => {
    event.preventDefault();
    refresh();
  };
  let isShown = false;
  session.on('card', () => isShown && session.description && refresh());
  session.on('caller', () => {
    filters.reset();
    forget();
  });
  forget();
  return (/** @type {boolean} */ shown) => {
    isShown = shown;
    if (!shown) selected?.pause();
    else if (session.caller) refresh();
  };
}

function forget() {
  selected?.pause();
  selected = undefined;
  showRows([]);
  for (const element of [count, notes, end]) fill(element);
  fill(find('div', 'timeline'), h('p', 'empty', 'Choose a task to see its timeline.'));
}

function refresh() {
  load(filter(), { atLeast: rows.size });
  selected?.resume();
}

function filter() {
  const seconds = Number(find('select', 'filter-age').value);
  return {
    status: find('select', 'filter-state').value || undefined,
    contextId: find('input', 'filter-context').value.trim(),
    statusTimestampAfter: seconds ? new Date(Date.now() - 1000 * seconds) : undefined,
  };
}

/**
 * Fetches pages until it has enough tasks, and shows them.
 * @param {object} wanted
 * @param {{atLeast: number, earlier?: Task[], pageToken?: string}} from
 */
async function load(wanted, { atLeast, earlier = [], pageToken }) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  /** @type {Note[]} */
  const remarks = [];
  const tasks = [...earlier];
  fill(count, waiting('listing'));
  try {
    let page;
    do {
      const params = { ...wanted, pageSize: PAGE_SIZE, pageToken };
      page = await session.call('ListTasks', params, { signal, onNote: (note) => remarks.push(note) });
      tasks.push(...(page.tasks ?? []));
      pageToken = page.nextPageToken;
    } while (pageToken && page.tasks?.length && tasks.length < atLeast);
    showRows(tasks);
    fill(count, rows.size > 0 && countOf(page));
    const more = () => load(wanted, { atLeast: 0, earlier: tasks, pageToken });
    const isEmpty = rows.size === 0 && remarks.length === 0;
    fill(end, isEmpty && h('p', 'empty', 'No tasks match.'), pageToken && h('button', { onclick: more }, 'Show more'));
  } catch (error) {
    if (wasAborted(error)) return;
    // An agent of 0.3 cannot list its tasks, and their timelines are still worth seeing.
    const seen = tasks.length > 0 ? [] : TaskLog.seen().filter(({ status }) => status);
    showRows([...tasks, ...seen]);
    fill(count, seen.length > 0 && 'These are all the tasks that this page has seen.');
    fill(end, problem(error));
  }
  fill(notes, remarks.map(drawNote));
}

/** @param {Results['ListTasks']} page */
function countOf({ totalSize = 0, nextPageToken }) {
  const total = Math.max(totalSize, rows.size);
  if (total > rows.size) return `${rows.size} of ${total} tasks`;
  return nextPageToken ? `The first ${total} tasks` : total === 1 ? '1 task' : `${total} tasks`;
}

/** @param {Task[]} tasks */
function showRows(tasks) {
  const earlier = rows;
  const restorePlace = notePlace();
  rows = new Map();
  for (const task of tasks) {
    const row = earlier.get(task.id ?? '') ?? newRow(task);
    row.draw(task.status);
    rows.set(task.id ?? '', row);
  }
  arrange(
    list,
    [...rows.values()].map(({ element }) => element),
  );
  restorePlace();
}

/** Gives the function that scrolls the rows in view back to where they are now, after others have come above them. */
function notePlace() {
  const { top } = scroller.getBoundingClientRect();
  const anchor = scroller.scrollTop > 0 && [...list.children].find((row) => row.getBoundingClientRect().top >= top);
  if (!anchor) return () => {};
  const before = anchor.getBoundingClientRect().top;
  return () => anchor.isConnected && scroller.scrollBy(0, anchor.getBoundingClientRect().top - before);
}

/** @param {Task} task @returns {Row} */
function newRow({ id = '', history = [] }) {
  const request = history
    .flatMap((message) => message.parts ?? [])
    .find((part) => part.text)
    ?.text?.slice(0, 200);
  const button = h('button', { ariaCurrent: String(id === selected?.id), onclick: () => select(id) });
  /** @param {TaskStatus} [status] */
  const draw = (status) => {
    const at = status?.timestamp ? new Date(status.timestamp) : undefined;
    const cells = [
      h('span', 'clipped', request ?? 'Task'),
      badge(stateOf(status)),
      h('small', 'id clipped', id),
      clock(at),
    ];
    patch(button, h('div', '', cells));
  };
  return { element: h('li', '', button), button, draw };
}

/** @param {string} id */
function select(id) {
  selected?.pause();
  selected = timeline(id, { onStatus: (status) => rows.get(id)?.draw(status), openChat });
  for (const [other, { button }] of rows) button.ariaCurrent = String(other === id);
  fill(find('div', 'timeline'), selected.element);
  selected.resume();
}
