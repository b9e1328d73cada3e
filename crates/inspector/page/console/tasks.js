// Finding tasks, and acting on all that were found.

import { fill, h } from '../dom.js';
import { drawBatch } from './actions.js';
import { call } from './api.js';
import { field, filledIn, indexingNote, job, problem, STATES, taskTable } from './widgets.js';

const FIELDS = {
  caller: 'Caller',
  agent: 'Agent',
  skill: 'Skill',
  step: 'Failing step',
  context: 'Context',
  olderThan: 'Older than',
  newerThan: 'Newer than',
};

/** @param {URLSearchParams} filter */
export async function drawTasks(filter) {
  const found = await call('tasks', filter).then(
    (page) => drawPage(filter, page),
    (error) => {
      // A filter with a mistake stays on the page, to be put right.
      if (error.status !== 400) throw error;
      return [problem(error)];
    },
  );
  return [h('div', 'row', h('h2', 'gap', 'Tasks'), drawOpener()), drawFilter(filter), ...found];
}

function drawOpener() {
  const id = h('input', { ariaLabel: 'Task id', placeholder: 'Task id', required: true, spellcheck: false });
  const form = h('form', 'row', id, h('button', '', 'Open'));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = `task?${new URLSearchParams({ id: id.value.trim() })}`;
  };
  return form;
}

/** @param {URLSearchParams} filter */
function drawFilter(filter) {
  const chosen = filter.get('state') ?? '';
  const states = [...new Set(['', 'working', ...STATES, chosen])];
  const options = states.map((value) => h('option', { value, selected: value === chosen }, value || 'any'));
  const fields = Object.entries(FIELDS).map(([name, label]) =>
    field(label, { name, value: filter.get(name) ?? '', placeholder: name.endsWith('Than') ? '90m' : '' }),
  );
  const state = h('label', 'field', 'State', h('select', { name: 'state' }, options));
  const form = h('form', { className: 'fields', ariaLabel: 'Filter' }, state, fields, h('button', 'primary', 'Find'));
  form.onsubmit = (event) => {
    event.preventDefault();
    const before = location.hash;
    location.hash = `tasks?${new URLSearchParams(filledIn(form))}`;
    if (location.hash === before) dispatchEvent(new HashChangeEvent('hashchange'));
  };
  return form;
}

/** @param {URLSearchParams} filter @param {TaskPage} first */
function drawPage(filter, first) {
  const title = `${first.count.toLocaleString()}${first.isCountExact ? '' : ' or more'} found`;
  const list = h('div', 'block');
  /** @type {TaskSummary[]} */
  const tasks = [];
  /** @param {TaskPage} page @returns {undefined} */
  const add = ({ tasks: more, nextPageToken: pageToken }) => {
    tasks.push(...more);
    const report = h('div');
    const next = async () => add(await call('tasks', { ...Object.fromEntries(filter), pageToken: pageToken ?? '' }));
    const found = taskTable(title, tasks) ?? h('p', 'empty', 'No task meets this.');
    fill(list, found, pageToken && h('div', 'row', job('More', report, next)), report);
  };
  add(first);
  return [indexingNote(first.isIndexing), filter.size > 0 && tasks.length > 0 && drawBatch(filter), list];
}
