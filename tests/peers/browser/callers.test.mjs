// Nothing of one caller is left for the next, and the page is plain about whose credentials it sends.

import assert from 'node:assert/strict';
import test from 'node:test';
import { button, composer, lists, open, reaches, reload, say, show, useCredentials } from './harness.mjs';
import { demo, triwire } from './servers.mjs';

const guarded = (t) => demo(t, '--accept-bearer=ann=ann-token', '--accept-bearer=bob=bob-token');
const become = (page, name) => useCredentials(page, { 'Bearer token': `${name}-token` });
const whoami = async (page) => (await say(page, 'whoami', 'completed')).locator('.markdown').innerText();
const stored = (page) => page.evaluate(() => JSON.stringify([{ ...sessionStorage }, { ...localStorage }]));

test("nothing of the first caller is left after another's key is used", async (t) => {
  const page = await open(t, await guarded(t));
  await page.getByLabel('Transport').selectOption('JSON-RPC 0.3');
  await become(page, 'ann');
  await say(page, 'her diary', 'completed');
  const running = await say(page, 'stream 10000 50', 'working');
  const id = await running.locator('.state .id').innerText();
  await composer(page).fill('her draft');
  await show(page, 'Tasks');
  await page.locator('#task-list button', { hasText: 'her diary' }).click();

  await become(page, 'bob');
  await page.locator('#list-end').getByText('UnsupportedOperationError').waitFor();
  await lists(page, 0);
  assert.doesNotMatch(await page.locator('body').textContent(), new RegExp(`diary|0000000|${id}|SendStreamingMessage`));
  assert.equal(await composer(page).inputValue(), '');
  await show(page, 'Chat');
  assert.equal(await page.locator('#context').innerText(), 'No context yet');
  assert.equal(await whoami(page), 'bob');
});

test('after a reload a talk waits for its own caller, and no credential is stored', async (t) => {
  const page = await open(t, await guarded(t));
  await become(page, 'ann');
  await say(page, 'her diary', 'completed');
  await composer(page).fill('her draft');
  const shown = async () => [await page.locator('.mine').allInnerTexts(), await composer(page).inputValue()];

  await reload(page);
  assert.deepEqual(await shown(), [[], '']);
  assert.doesNotMatch(await stored(page), /ann-token/);
  await become(page, 'ann');
  assert.deepEqual(await shown(), [['her diary'], 'her draft']);

  await reload(page);
  await become(page, 'bob');
  assert.deepEqual(await shown(), [[], '']);
  assert.doesNotMatch(await stored(page), /diary|draft/);
});

test('a message that was refused for want of credentials is still there once they are typed', async (t) => {
  const page = await open(t, await guarded(t));
  await say(page, 'whoami', 'not sent');
  await become(page, 'ann');
  await button(page, 'Send').click();
  assert.equal(await page.locator('.theirs .markdown').innerText(), 'ann');
});

test('Close and Escape discard what was typed, and using the same key again keeps the talk', async (t) => {
  const page = await open(t, await guarded(t));
  await become(page, 'ann');
  for (const close of [() => button(page, 'Close').click(), () => page.keyboard.press('Escape')]) {
    await button(page, /Credentials/).click();
    assert.equal(await page.getByLabel('Bearer token').inputValue(), 'ann-token');
    await page.getByLabel('Bearer token').fill('bob-token');
    await close();
    await show(page, 'Card');
    await button(page, 'Fetch again').click();
    await reaches(page, 'valid');
    await show(page, 'Chat');
    assert.equal(await whoami(page), 'ann');
  }
  await useCredentials(page, {});
  assert.equal(await page.locator('.mine').count(), 2);
});

test("a key that the command's own overrides says so, and two fields for one header are refused", async (t) => {
  const page = await open(t, await triwire(t, 'inspect', new URL(await guarded(t)).origin, '--bearer=ann-token'));
  await become(page, 'bob');
  assert.match(await page.getByRole('alert').innerText(), /Overridden: the authorization header that you typed/);
  assert.equal(await whoami(page), 'ann');

  await useCredentials(page, { 'Other headers': 'Authorization: Bearer ann-token' });
  await page.getByRole('dialog').getByText('Other headers would override Bearer token').waitFor();
  await page.getByLabel('Bearer token').fill('');
  await page.getByLabel('Other headers').fill('X-Team: blue');
  await button(page, 'Use').click();
  await page.locator('#trouble:empty').waitFor({ state: 'attached' });
});

test("callers whom a proxy names do not get each other's talk", async (t) => {
  const url = await demo(t, '--trusted-proxy=127.0.0.1', '--caller-header=x-user');
  const page = await open(t, url, { extraHTTPHeaders: { 'x-user': 'ann' } });
  assert.equal(await whoami(page), 'ann');
  await reload(page);
  assert.equal(await page.locator('.mine').count(), 1);
  await page.context().setExtraHTTPHeaders({ 'x-user': 'bob' });
  await reload(page);
  assert.equal(await page.locator('.mine').count(), 0);
  assert.doesNotMatch(await stored(page), /whoami/);

  assert.equal(await whoami(page), 'bob');
  await page.context().setExtraHTTPHeaders({ 'x-user': 'ann' });
  await show(page, 'Card');
  await button(page, 'Fetch again').click();
  await page.locator('.mine').waitFor({ state: 'detached' });
});
