// How the server is doing.

import { h } from '../dom.js';
import { call } from './api.js';
import { badge, indexingNote, searchLink, STATES, table, taskLink, taskTable, when } from './widgets.js';

const WINDOWS = { '5m': 'Last 5 minutes', '1h': 'Last hour', '1d': 'Last day', '7d': 'Last week' };

/** @param {URLSearchParams} query */
export async function drawOverview(query) {
  const span = query.get('window') ?? '1h';
  /** @type {Overview} */
  const { tasks, ended, failures, oldestWaits, replicas, tokens, isIndexing } = await call('overview', {
    window: span,
  });
  const options = Object.entries(WINDOWS).map(([value, name]) =>
    h('option', { value, selected: value === span }, name),
  );
  const chooser = h('select', { ariaLabel: 'Window' }, options);
  chooser.onchange = () => (location.hash = `overview?window=${chooser.value}`);

  const tiles = STATES.map((state) => {
    const [count, rate] = [tasks[state], ended[state]];
    const recent = rate && h('small', '', `${rate.count} in the window, ${rate.perMinute.toFixed(2)} a minute`);
    return searchLink({ state }, h('span', 'tile', badge(state), h('strong', '', count.toLocaleString()), recent));
  });
  return [
    h('div', 'row', h('h2', 'gap', 'Overview'), chooser),
    indexingNote(isIndexing),
    h('div', 'tiles', tiles),
    table(
      'Failures by cause',
      ['Count', 'Step', 'Cause', 'Latest'],
      failures.map(({ count, cause, task: { id, step } }) => [
        String(count),
        step && searchLink({ state: 'failed', step }, step),
        cause,
        taskLink(id),
      ]),
    ),
    taskTable('Oldest waits', oldestWaits),
    table(
      'Replicas',
      ['Lease', 'Renewed', 'Expires', 'Format', 'Tasks'],
      replicas.map(({ id, isThis, renewed, expires, format, tasks }) => [
        isThis ? `${id} (this one)` : id,
        when(renewed),
        when(expires),
        String(format),
        String(tasks),
      ]),
    ),
    table(
      'Model tokens',
      ['Caller', 'Realm', 'Tokens'],
      tokens.map(({ caller, realm, tokens }) => [searchLink({ caller }, caller), realm, tokens.toLocaleString()]),
    ),
  ];
}
