// An operator's jobs in the console.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { button, reaches, REPORTS_DOWNLOADS, visit } from './harness.mjs';
import { desk, site } from './servers.mjs';

const HOSTILE = '<img src=x onerror=alert(1)></td><script>alert(2)</script>';
// A flag's value has no room for an equals sign in a name.
const EVE = '<b>eve</b>';
const FLAGS = ['--admin-key=olga=olga-key', `--accept-bearer=ann=ann-key,${EVE}=eve-key`];

/** Gives the server, and ways to begin a task and to open a view. */
async function start(t, ...flags) {
  const server = await desk(t, ...FLAGS, ...flags);
  const call = async (path, key, body) => {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json', 'a2a-version': '1.0' };
    return (await fetch(new URL(path, server.url), { method: body ? 'POST' : 'GET', headers, body })).json();
  };
  async function until(id, isReady) {
    while (!isReady(await call(`/admin/tasks/${id}`, 'olga-key'))) await setTimeout(50, null, { signal: t.signal });
    return id;
  }
  async function begin(text, state, { key = 'ann-key', contextId, webhook } = {}) {
    const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }], contextId };
    const configuration = { returnImmediately: true, taskPushNotificationConfig: webhook && { url: webhook } };
    const { task } = await call('/message:send', key, JSON.stringify({ message, configuration }));
    return until(task.id, (shown) => shown.task.state === state);
  }
  async function open(view) {
    const page = await visit(t, `${server.url}#${view}`);
    await useKey(page, 'olga-key');
    return page;
  }
  return { server, begin, open, until, reach: (id, state) => until(id, (shown) => shown.task.state === state) };
}

async function useKey(page, key) {
  await page.getByLabel('Key', { exact: true }).fill(key);
  await button(page, 'Use').click();
}

const rowsOf = (page, name) => page.getByRole('table', { name }).locator('tbody tr');
const form = (page, name) => page.getByRole('form', { name, exact: true });

test('an operator goes from the overview to a failure, sees its attempts as bars, and retries it', async (t) => {
  const { server, begin, open, reach } = await start(t);
  const failed = await begin('pay', 'failed');
  await begin('hello', 'completed');
  const page = await open('overview');
  await rowsOf(page, 'Failures by cause').getByRole('link', { name: failed }).click();
  await page.locator('.cause').getByText('the bank refused pay').waitFor();
  const bars = await rowsOf(page, 'Steps').nth(1).locator('.track .bad').all();
  const [first, second] = await Promise.all(bars.map((bar) => bar.boundingBox()));
  assert.ok(bars.length === 2 && first.x < second.x, 'the second attempt is drawn after the first');

  server.mend();
  await button(page, 'retry').click();
  const retry = page.getByRole('status').getByRole('link');
  await reach(await retry.innerText(), 'completed');
  await retry.click();
  await reaches(page.locator('.row', { has: page.locator('.id-title') }), 'completed');
  await page.locator('.facts').getByRole('link', { name: failed }).waitFor();
});

test('a task is signaled, settled, resumed, or canceled after a question', async (t) => {
  const { server, begin, open, reach } = await start(t);
  const [waiting, settled, resumed, canceled] = await Promise.all([
    begin('approve', 'waiting'),
    ...[1, 2, 3].map(() => begin('park', 'parked')),
  ]);
  const page = await open(`task?id=${waiting}`);
  const goTo = async (id) => {
    await page.evaluate((hash) => (location.hash = hash), `task?id=${id}`);
    await page.getByRole('heading', { name: id }).waitFor();
  };
  await page.getByLabel('Value as JSON').fill('yes');
  await button(page, 'signal').click();
  await page.getByRole('alert').getByText('A string needs its double quotes').waitFor();
  await page.getByLabel('Value as JSON').fill('"yes"');
  await page.keyboard.press('Enter');
  await page.getByRole('status').getByText('delivered').waitFor();

  await goTo(settled);
  await page.getByLabel('Result as JSON').fill('"by hand"');
  await button(page, 'settle').click();
  await goTo(canceled);
  page.once('dialog', (question) => question.accept());
  await button(page, 'cancel').click();
  await reach(canceled, 'canceled');
  server.mend();
  await goTo(resumed);
  await button(page, 'resume').click();
  for (const id of [waiting, settled, resumed]) await reach(id, 'completed');
});

test('a filter finds tasks, and acts on them only after a dry run', async (t) => {
  const { server, begin, open, reach } = await start(t);
  const mine = await Promise.all([begin('park', 'parked'), begin('park', 'parked')]);
  const other = await begin('park', 'parked', { key: 'eve-key' });
  const page = await open('tasks');
  await page.getByRole('heading', { name: '3 found' }).waitFor();
  await page.getByLabel('Older than').fill('soon');
  await button(page, 'Find').click();
  await page.getByRole('alert').getByText('not a time such as 90m').waitFor();
  await page.getByLabel('Older than').fill('');
  await form(page, 'Filter').getByLabel('State').selectOption('parked');
  await page.getByLabel('Caller').fill('ann');
  await button(page, 'Find').click();
  await page.getByRole('heading', { name: '2 found' }).waitFor();

  server.mend();
  await page.getByText('Act on all of these').click();
  await page.getByLabel('Action').selectOption('resume');
  await button(page, 'Dry run').click();
  await button(page, 'Yes, resume 2').click();
  await page.getByRole('heading', { name: 'Acted on 2' }).waitFor();
  for (const id of mine) await reach(id, 'completed');
  await reach(other, 'parked');
});

test('a webhook that was given up is redelivered', async (t) => {
  const { begin, open, until } = await start(t, '--push-allow=127.0.0.1', '--push-give-up=1ms');
  let status = 503;
  const webhook = await site(t, (_, response) => response.writeHead(status).end());
  const id = await begin('hello', 'completed', { webhook });
  await until(id, ({ webhooks: [{ lost, pending }] }) => lost && pending === 0);
  const page = await open(`task?id=${id}`);
  await rowsOf(page, 'Webhooks').getByText('503').waitFor();
  status = 200;
  await button(page, 'redeliver').click();
  await page.getByRole('status').getByText('redelivering').waitFor();
  await until(id, ({ webhooks: [{ lost, pending }] }) => !lost && pending === 0);
});

test("a caller's tasks are exported, and erased only after a dry run", async (t) => {
  const { begin, open } = await start(t);
  const id = await begin('hello', 'completed');
  const page = await open('overview');
  await page.getByRole('link', { name: 'Data' }).click();
  await form(page, 'Export').getByLabel('Caller').fill('ann');
  await button(page, 'Export').click();
  const link = page.getByRole('link', { name: 'Save 1 as tasks.jsonl' });
  if (REPORTS_DOWNLOADS) {
    const [download] = await Promise.all([page.waitForEvent('download'), link.click()]);
    assert.equal(JSON.parse(readFileSync(await download.path(), 'utf8')).task.id, id);
  }
  await button(page, 'Dry run').click();
  await page.getByRole('alert').getByText('must name a caller').waitFor();
  await form(page, 'Erase').getByLabel('Caller').fill('ann');
  await button(page, 'Dry run').click();
  await button(page, 'Yes, erase for good').click();
  await page.getByText('Erased 1 of the tasks of ann.').waitFor();
  await page.getByRole('link', { name: 'Tasks', exact: true }).click();
  await page.getByText('No task meets this.').waitFor();
});

test("a caller's text stays text in each view", async (t) => {
  const { begin, open } = await start(t);
  const id = await begin(`pay ${HOSTILE}`, 'failed', { key: 'eve-key', contextId: HOSTILE });
  const page = await open('overview');
  for (const [view, texts] of [
    ['overview', [HOSTILE]],
    [`tasks?${new URLSearchParams({ context: HOSTILE })}`, [EVE]],
    [`task?id=${id}`, [EVE, HOSTILE]],
    [`tasks?${new URLSearchParams({ state: `${HOSTILE}!` })}`, [`"${HOSTILE}!" is none of`]],
  ]) {
    await page.evaluate((hash) => (location.hash = hash), view);
    for (const text of texts) await page.locator('#view').getByText(text).first().waitFor();
    assert.equal(await page.locator('#view :is(img, script, b)').count(), 0);
  }
});

test("a caller's key opens nothing, and a server that is down is said to be", async (t) => {
  const { server, begin } = await start(t);
  const id = await begin('approve', 'waiting');
  const page = await visit(t, `${server.url}/`);
  await useKey(page, 'ann-key');
  await page.getByText('credential is wrong').waitFor();
  assert.equal(await page.getByText(id).count(), 0);
  await useKey(page, 'olga-key');
  await rowsOf(page, 'Oldest waits').getByText(id).waitFor();
  await server.kill();
  await button(page, 'Refresh').click();
  await page.getByText('The server does not answer.').waitFor();
});
