// What several of the console's views draw.

import { fill, h } from '../dom.js';

/** @typedef {import('../dom.js').Child} Child */

export const STATES = 'running waiting parked input-required auth-required completed failed canceled rejected'.split(
  ' ',
);

/** @type {Record<string, string>} */
const TONES = {
  completed: 'good',
  done: 'good',
  failed: 'bad',
  rejected: 'bad',
  parked: 'bad',
  retrying: 'warn',
  'input-required': 'warn',
  'auth-required': 'warn',
  running: 'busy',
  started: 'busy',
};

/** @param {string} state of a task or a step */
export const badge = (state) => h('span', `badge ${Object.hasOwn(TONES, state) ? TONES[state] : ''}`, state);

/** The two largest units. @param {number} millis */
export function duration(millis) {
  const seconds = Math.abs(millis) / 1000;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (seconds < 1) return `${Math.abs(millis)}ms`;
  if (seconds < 60) return `${seconds.toFixed(1)}s`;
  if (minutes < 60) return `${minutes}m ${Math.floor(seconds % 60)}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

/** How long ago or how soon. @param {string} time */
export function when(time) {
  const age = Date.now() - Date.parse(time);
  return h('time', { dateTime: time, title: time }, age < 0 ? `in ${duration(age)}` : `${duration(age)} ago`);
}

/** @param {string} id */
export const taskLink = (id) => h('a', { className: 'id', href: `#task?${new URLSearchParams({ id })}` }, id);

/** @param {Record<string, string>} filter @param {Child} label */
export const searchLink = (filter, label) => h('a', { href: `#tasks?${new URLSearchParams(filter)}` }, label);

/** @param {unknown} error */
export const problem = (error) =>
  h('p', { className: 'problem', role: 'alert' }, error instanceof Error ? error.message : String(error));

/** @param {boolean} isIndexing */
export const indexingNote = (isIndexing) =>
  isIndexing && h('p', 'caution', 'The index is still taking in tasks, so some are missing or out of date.');

/**
 * A table with a title, or nothing if it has no rows.
 * @param {string} title
 * @param {string[]} header
 * @param {Child[][]} rows
 */
export function table(title, header, rows) {
  if (rows.length === 0) return undefined;
  const head = header.map((name) => h('th', '', name));
  const body = rows.map((cells) => h('tr', '', ...cells.map((cell) => h('td', '', cell))));
  const grid = h('table', { ariaLabel: title }, h('thead', '', h('tr', '', head)), h('tbody', '', body));
  return h('div', 'block', h('h3', '', title), h('div', 'wide', grid));
}

/** @param {string} title @param {TaskSummary[]} tasks */
export function taskTable(title, tasks) {
  /** @param {TaskSummary} task */
  const row = ({ id, state, since, caller, agent, skill, step }) => [
    taskLink(id),
    badge(state),
    when(since),
    caller,
    agent,
    skill,
    step,
  ];
  return table(title, ['Task', 'State', 'Since', 'Caller', 'Agent', 'Skill', 'Failing step'], tasks.map(row));
}

/** @param {string} label @param {Partial<HTMLInputElement>} properties */
export const field = (label, properties) =>
  h('label', 'field', label, h('input', { spellcheck: false, autocomplete: 'off', ...properties }));

/** The fields of a form that are filled in. @param {HTMLFormElement} form */
export function filledIn(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  return /** @type {Record<string, string>} */ (Object.fromEntries(entries.filter(([, value]) => value)));
}

/**
 * A button that shows in `report` what its work gave, or why that failed.
 * @param {string} label
 * @param {Element} report
 * @param {() => Promise<Child | Child[]>} work
 * @param {string} [className]
 */
export function job(label, report, work, className = '') {
  const button = h('button', { type: 'button', className }, label);
  button.onclick = async () => {
    button.disabled = true;
    fill(report, await work().catch(problem));
    button.disabled = false;
  };
  return button;
}
