// One task: its steps as bars, its cause, what it waits for, and what it has begun elsewhere.

import { fill, h } from '../dom.js';
import { drawActions } from './actions.js';
import { call, taskPath } from './api.js';
import { badge, duration, searchLink, table, taskLink, when } from './widgets.js';

/** @param {URLSearchParams} query */
export async function drawTask(query) {
  const [top, rest, report] = [h('div', 'block'), h('div', 'sections'), h('div')];
  async function redraw() {
    /** @type {TaskDetail} */
    const detail = await call(taskPath(query.get('id') ?? ''));
    fill(top, drawFacts(detail), drawActions(detail, report, redraw));
    fill(rest, drawSteps(detail.steps), drawTables(detail));
  }
  await redraw();
  return [top, report, rest];
}

/** @param {TaskDetail} detail */
function drawFacts({ task, cause, waits, traceId, retryOf }) {
  /** @type {[string, import('../dom.js').Child][]} */
  const facts = [
    ['Since', when(task.since)],
    ['Caller', task.caller && searchLink({ caller: task.caller }, task.caller)],
    ['Realm', task.realm],
    ['Agent', task.agent],
    ['Skill', task.skill],
    ['Context', h('span', 'id', task.contextId)],
    ['Retry of', retryOf && taskLink(retryOf)],
    ['Trace', traceId && h('span', 'id', traceId)],
    ['Model tokens', task.tokens > 0 && task.tokens.toLocaleString()],
  ];
  for (const { kind, name, until } of waits) {
    facts.push(['Waits for', h('span', '', `${kind}: `, h('bdi', '', name), until && [', which ends ', when(until)])]);
  }
  const shown = facts.filter(([, value]) => value).flatMap(([name, value]) => [h('dt', '', name), h('dd', '', value)]);
  return [
    h('div', 'row', h('h2', 'id-title', task.id), badge(task.state)),
    cause && h('p', 'problem cause', cause),
    h('dl', 'facts', shown),
  ];
}

/** @param {StepDetail[]} steps */
function drawSteps(steps) {
  /** @param {Attempt} attempt */
  const span = ({ began, ended }) => [Date.parse(began), ended ? Date.parse(ended) : Date.now()];
  const spans = steps.flatMap(({ attempts }) => attempts.map(span));
  const first = spans.reduce((least, [began]) => Math.min(least, began), Infinity);
  const whole = spans.reduce((most, [, ended]) => Math.max(most, ended - first), 1);

  /** @param {Attempt} attempt */
  function bar(attempt) {
    const [began, ended] = span(attempt);
    const tone = attempt.cause ? 'bad' : attempt.ended ? 'good' : 'open';
    const element = h('span', { className: tone, title: `${duration(ended - began)} ${attempt.cause ?? ''}` });
    element.style.left = `${((began - first) / whole) * 100}%`;
    element.style.width = `${((ended - began) / whole) * 100}%`;
    return element;
  }

  const rows = steps.map(({ name, stage, isInDoubt, attempts, result }) => [
    name,
    badge(isInDoubt ? `${stage}, in doubt` : stage),
    h('div', 'track', attempts.map(bar)),
    attempts.length > 0 && String(attempts.length),
    attempts.length > 0 && duration(attempts.map(span).reduce((sum, [began, ended]) => sum + ended - began, 0)),
    h('span', 'code', result ?? attempts.at(-1)?.cause),
  ]);
  return table('Steps', ['Step', 'Stage', 'When', 'Attempts', 'Took', 'Result or cause'], rows);
}

/** @param {TaskDetail} detail */
function drawTables({ timeline, eventsLeftOut, remoteTasks, webhooks, checkpoints }) {
  const events = timeline.map(({ time, kind, text }) => [when(time), badge(kind), text]);
  return [
    table(eventsLeftOut ? `Timeline, without ${eventsLeftOut} events` : 'Timeline', ['When', 'Event', 'Text'], events),
    table(
      'Remote tasks',
      ['Name', 'Task', 'Ended', 'Agent'],
      remoteTasks.map(({ name, id, ended, agent }) => [name, h('span', 'id', id), ended && badge(ended), agent]),
    ),
    table(
      'Webhooks',
      ['Id', 'Origin', 'Pending', 'Lost'],
      webhooks.map(({ id, origin, pending, lost }) => [
        id,
        origin,
        String(pending),
        lost && h('span', '', when(lost.time), ` ${lost.cause}`),
      ]),
    ),
    table(
      'Checkpoints',
      ['Key', 'Value'],
      Object.entries(checkpoints).map(([key, json]) => [key, h('span', 'code', json)]),
    ),
  ];
}
