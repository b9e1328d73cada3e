// Erasing and exporting what is stored of a caller.

import { fill, h } from '../dom.js';
import { call } from './api.js';
import { field, filledIn, job } from './widgets.js';

export async function drawData() {
  return [h('h2', '', 'Data'), drawErase(), drawExport()];
}

/** @param {string} title @param {Record<string, string>} labels */
function formOf(title, labels) {
  const fields = Object.entries(labels).map(([name, label]) => field(label, { name }));
  const form = h('form', { className: 'fields', ariaLabel: title }, fields);
  form.onsubmit = (event) => event.preventDefault();
  return form;
}

/** @param {string} text */
const status = (text) => h('p', { className: 'note', role: 'status' }, text);

/** A dry run comes first, and only it offers the real one. */
function drawErase() {
  const form = formOf('Erase', { caller: 'Caller', realm: 'Realm', context: 'Context', task: 'Task' });
  const report = h('div', 'row');
  /** @param {{tasks: number, caller: string}} erased */
  const whose = ({ tasks, caller }) => `${tasks} of the tasks of ${caller || 'anonymous callers'}`;
  const erase = async () => status(`Erased ${whose(await call('erase', {}, filledIn(form)))}.`);
  const count = async () => {
    const found = await call('erase', {}, { ...filledIn(form), dryRun: true });
    return [status(`This would erase ${whose(found)}.`), job('Yes, erase for good', report, erase, 'danger')];
  };
  form.append(job('Dry run', report, count));
  form.oninput = () => fill(report);
  const about = 'Tasks go with their files, webhooks, signals and message keys.';
  return h('div', 'block', h('h3', '', 'Erase'), h('p', 'quiet', about), form, report);
}

function drawExport() {
  const form = formOf('Export', { caller: 'Caller', realm: 'Realm' });
  const report = h('div', 'row');
  const save = async () => {
    const query = filledIn(form);
    /** @type {string[]} */
    const lines = [];
    let damaged = 0;
    do {
      const page = await call('export', query);
      for (const task of page.tasks) lines.push(`${JSON.stringify(task)}\n`);
      damaged += page.damaged.length;
      Object.assign(query, { realm: page.realm, pageToken: page.nextPageToken ?? '' });
    } while (query.pageToken);
    const href = URL.createObjectURL(new Blob(lines, { type: 'application/jsonl' }));
    const link = h('a', { href, download: 'tasks.jsonl' }, `Save ${lines.length} as tasks.jsonl`);
    return [link, damaged > 0 && status(`${damaged} more are damaged, and are left out.`)];
  };
  form.append(job('Export', report, save));
  const about = "One caller's tasks as they would get them, with no cause or checkpoint.";
  return h('div', 'block', h('h3', '', 'Export'), h('p', 'quiet', about), form, report);
}
