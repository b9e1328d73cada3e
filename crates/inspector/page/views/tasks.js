// The list of tasks, with its filters.

import { session } from '../agent/session.js';
import { stateOf, STATES, TaskLog } from '../agent/task-log.js';
import { badge, clock, problem, wasAborted } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';
import { closeTimeline, showTimeline } from './timeline.js';

const PAGE_SIZE = 30;

const list = find('ul', 'task-list');
const end = find('div', 'list-end');
let loading = new AbortController();
let selected = '';
/** Draws a new status on the row of each listed task. @type {Map<string, (status?: TaskStatus) => void>} */
const rows = new Map();

/** Gives the function that tells the view whether it is shown. */
export function startTasks() {
  const options = STATES.map((state) =>
    h('option', { value: `TASK_STATE_${state.replace(' ', '_').toUpperCase()}` }, state),
  );
  find('select', 'filter-state').append(...options);
  const filters = find('form', 'filters');
  filters.onchange = () => load(filter());
  filters.onsubmit = (event) => {
    event.preventDefault();
    refresh();
  };
  let isShown = false;
  // The card is fetched again after new credentials, which may see other tasks.
  session.onCard(() => isShown && refresh());
  return (/** @type {boolean} */ shown) => {
    isShown = shown;
    if (shown) refresh();
    else closeTimeline();
  };
}

function refresh() {
  load(filter());
  if (selected) select(selected);
  else fill(find('div', 'timeline'), h('p', 'empty', 'Choose a task to see its timeline.'));
}

function filter() {
  const seconds = Number(find('select', 'filter-age').value);
  return {
    status: find('select', 'filter-state').value || undefined,
    contextId: find('input', 'filter-context').value.trim(),
    statusTimestampAfter: seconds ? new Date(Date.now() - 1000 * seconds) : undefined,
  };
}

/** @param {object} wanted @param {string} [pageToken] */
async function load(wanted, pageToken) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const clear = () => {
    if (pageToken) return;
    fill(list);
    rows.clear();
  };
  try {
    const { tasks = [], nextPageToken } = await session.call(
      'ListTasks',
      { ...wanted, pageSize: PAGE_SIZE, pageToken },
      signal,
    );
    clear();
    list.append(...tasks.map(row));
    const more = nextPageToken && h('button', { onclick: () => load(wanted, nextPageToken) }, 'Show more');
    fill(end, list.hasChildNodes() ? more : h('p', 'empty', 'No tasks match.'));
  } catch (error) {
    if (wasAborted(error)) return;
    clear();
    // An agent of 0.3 cannot list its tasks, and their timelines are still worth seeing.
    const seen = pageToken ? [] : TaskLog.seen();
    list.append(...seen.map(row));
    fill(end, seen.length > 0 && h('p', 'quiet', 'These are all the tasks that this page has seen.'), problem(error));
  }
}

/** @param {Task} task */
function row({ id = '', status, history = [] }) {
  const request = history
    .flatMap((message) => message.parts ?? [])
    .find((part) => part.text)
    ?.text?.slice(0, 200);
  const button = h('button', { value: id, ariaCurrent: String(id === selected), onclick: () => select(id) });
  /** @param {TaskStatus} [now] */
  const draw = (now) => {
    const at = now?.timestamp ? new Date(now.timestamp) : undefined;
    fill(button, h('span', 'clipped', request ?? 'Task'), badge(stateOf(now)), h('small', 'id clipped', id), clock(at));
  };
  draw(status);
  rows.set(id, draw);
  return h('li', '', button);
}

/** @param {string} id */
function select(id) {
  selected = id;
  list.querySelectorAll('button').forEach((button) => (button.ariaCurrent = String(button.value === id)));
  showTimeline(id, (status) => rows.get(id)?.(status));
}
