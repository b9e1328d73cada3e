// What can be done to one task, or to all that meet a filter.

import { fill, h } from '../dom.js';
import { call, pages, taskPath } from './api.js';
import { badge, field, filledIn, job, table, taskLink } from './widgets.js';

/** The fields of each action, with their labels. @type {Record<string, Record<string, string>>} */
const ACTIONS = {
  retry: { redo: 'Finished steps to run again' },
  resume: { step: 'Step' },
  settle: { step: 'Step', result: 'Result as JSON' },
  signal: { name: 'Signal', value: 'Value as JSON' },
  redeliver: {},
  cancel: {},
};

/**
 * The JSON of an action. A typed value goes in as it was written, since parsing would round a long number.
 * @param {HTMLFormElement} form
 * @param {boolean} [dryRun]
 */
function bodyOf(form, dryRun) {
  const members = Object.entries(filledIn(form)).map(([name, text]) => {
    if (name === 'redo') return `"redo":${JSON.stringify(text.split(',').map((step) => step.trim()))}`;
    if (name !== 'value' && name !== 'result') return `"${name}":${JSON.stringify(text)}`;
    try {
      JSON.parse(text);
    } catch {
      throw new Error(`The ${name} is not JSON. A string needs its double quotes.`);
    }
    return `"${name}":${text}`;
  });
  return `{${[...members, ...(dryRun ? ['"dryRun":true'] : [])].join(',')}}`;
}

/** @param {string} action @param {Record<string, string>} given */
const fieldsOf = (action, given) =>
  Object.entries(ACTIONS[action]).map(([name, label]) => field(label, { name, value: given[name] ?? '' }));

/** @param {Acted} acted */
const drawOutcome = ({ outcome, task }) => h('span', '', outcome, task && [' as ', taskLink(task.id)]);

/**
 * One form for each action that the task's state allows.
 * @param {TaskDetail} detail
 * @param {Element} report
 * @param {() => Promise<void>} redraw
 */
export function drawActions({ task, waits, webhooks, steps }, report, redraw) {
  /** @type {[string, Record<string, string>][]} */
  const offered = [];
  for (const { kind, name } of waits) {
    if (kind === 'signal') offered.push(['signal', { name }]);
    if (kind === 'operator') offered.push(['resume', { step: name }], ['settle', { step: name }]);
  }
  if (webhooks.some(({ lost }) => lost)) offered.push(['redeliver', {}]);
  if (['failed', 'canceled', 'rejected'].includes(task.state)) offered.push(['retry', {}]);
  else if (task.state !== 'completed') offered.push(['cancel', {}]);

  return offered.map(([action, given]) => {
    const form = h('form', { className: 'fields', ariaLabel: action }, fieldsOf(action, given));
    const isInDoubt = action === 'resume' && steps.some((step) => step.name === given.step && step.isInDoubt);
    const question = isInDoubt ? 'It may have had its effect. Run it a second time?' : 'Cancel this task for good?';
    const act = async () => {
      if ((isInDoubt || action === 'cancel') && !confirm(question)) return undefined;
      const acted = await call(`${taskPath(task.id)}/${action}`, {}, bodyOf(form));
      await redraw();
      return h('p', { className: 'note', role: 'status' }, 'Outcome: ', drawOutcome(acted));
    };
    const button = job(action, report, act, action === 'cancel' ? 'danger action' : 'action');
    // So that Enter in a field presses it.
    button.type = 'submit';
    form.append(button);
    form.onsubmit = (event) => event.preventDefault();
    return form;
  });
}

/** A dry run comes first, and only it offers the real one. @param {URLSearchParams} filter */
export function drawBatch(filter) {
  const report = h('div', 'block');
  const chooser = h('select', '', ...Object.keys(ACTIONS).map((action) => h('option', '', action)));
  const fields = h('div', 'fields');
  const form = h(
    'form',
    { className: 'fields', ariaLabel: 'Act on all' },
    h('label', 'field', 'Action', chooser),
    fields,
  );

  /** @param {boolean} dryRun @returns {Promise<import('../dom.js').Child[]>} */
  async function run(dryRun) {
    /** @type {BatchItem[]} */
    const results = [];
    const query = new URLSearchParams({ ...Object.fromEntries(filter), limit: '200' });
    for await (const page of pages(`batch/${chooser.value}`, query, bodyOf(form, dryRun)))
      results.push(...page.results);
    const rows = results.map(({ task, result, error }) => [
      taskLink(task.id),
      badge(task.state),
      task.caller,
      result ? drawOutcome(result) : error,
    ]);
    const title = `${dryRun ? 'Would act on' : 'Acted on'} ${results.length}`;
    const real = job(`Yes, ${chooser.value} ${results.length}`, report, () => run(false), 'danger');
    return [
      dryRun && rows.length > 0 && h('div', 'row', real),
      table(title, ['Task', 'Was', 'Caller', 'Outcome'], rows),
    ];
  }

  form.append(job('Dry run', report, () => run(true)));
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => fill(report);
  chooser.onchange = () => fill(fields, fieldsOf(chooser.value, {}));
  fill(fields, fieldsOf(chooser.value, {}));
  return h('details', '', h('summary', '', 'Act on all of these'), form, report);
}
