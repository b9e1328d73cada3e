// When a server, a task or a message is lost, the page says so and loses nothing itself.

import assert from 'node:assert/strict';
import test from 'node:test';
import { button, cancelStream, chunksIn, composer, moreChunks, open, reaches, reload, say, show } from './harness.mjs';
import { callDirectly, demo, durableDemo, event, json, mock, runTriwire, steadyPort, triwire } from './servers.mjs';

const attach = (page, name, size) =>
  page.locator('#files').setInputFiles({ name, mimeType: 'application/octet-stream', buffer: Buffer.alloc(size) });

test("a stream that breaks with the page's own server is followed to its end, with each chunk once", async (t) => {
  const server = await durableDemo(t);
  const page = await open(t, server.url);
  const answer = await say(page, 'stream 80 100', 'working');
  await server.kill();
  await answer.getByText('The connection broke').waitFor();
  await reaches(answer, 'last seen working');
  await server.start();
  await reaches(answer, 'completed');
  assert.deepEqual(await chunksIn(answer), [...Array(80).keys()]);
  assert.equal(await answer.getByRole('alert').count(), 1);
});

test('a timeline follows its task across a restart too', async (t) => {
  const server = await durableDemo(t);
  const page = await open(t, server.url);
  const answer = await say(page, 'stream 10000 50', 'working');
  await button(page, 'New conversation').click();
  await answer.waitFor({ state: 'detached' });
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  const timeline = page.locator('#timeline');
  await moreChunks(timeline);
  await server.kill();
  await reaches(timeline, 'last seen working');
  await server.start();
  await timeline.getByText('The agent answers again').waitFor();
  await moreChunks(timeline);
  await cancelStream(page, timeline);
});

test('an answer to a server that is down is kept, marked as not sent, and can be sent later', async (t) => {
  const server = await durableDemo(t);
  const page = await open(t, server.url);
  await say(page, 'ask', 'input required');
  await server.kill();
  await say(page, 'blue', 'not sent');
  assert.equal(await composer(page).inputValue(), 'blue');
  await server.start();
  await button(page, 'Send').click();
  await reaches(page.locator('.theirs').nth(2), 'completed');
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  assert.deepEqual(await page.locator('.steps .plain-text:visible').allInnerTexts(), ['ask', 'blue']);
});

test('a message that is too large keeps its text, its data and its file', async (t) => {
  const page = await open(t, await demo(t));
  await say(page, 'ask', 'input required');
  await attach(page, 'large.bin', 13 << 20);
  await button(page, 'Data').click();
  await page.getByLabel('Data as JSON').fill('{ "a":1 }');
  assert.match(await (await say(page, 'blue', 'not sent')).innerText(), /TooLargeError/);
  assert.equal(await page.getByLabel('Data as JSON').inputValue(), '{ "a":1 }');

  await reload(page);
  await reaches(page, 'not sent');
  await button(page, 'Send').click();
  await page.waitForFunction(() => document.querySelector('#text').validationMessage.includes('large.bin'));
  await button(page, 'Remove large.bin').click();
  await button(page, 'Send').click();
  const answer = page.locator('.theirs').nth(2);
  await reaches(answer, 'completed');
  assert.match(await answer.innerText(), /blue\s+\{\s+"a": 1/);
});

test('two quick Enters send once, also while a file is being read', async (t) => {
  const url = await demo(t);
  const page = await open(t, url);
  await composer(page).fill('hello');
  await composer(page).evaluate((field) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(100_000)], 'a.bin'));
    field.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    field.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter' }));
    field.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter' }));
  });
  await reaches(page.locator('.theirs'), 'completed');
  assert.equal(await page.locator('.mine .file').count(), 1);
  assert.equal((await callDirectly(url, 'ListTasks', {})).totalSize, 1);
});

test('the chat lets go of a task that has vanished, and of one that was canceled during a reload', async (t) => {
  const server = await runTriwire(t, 'demo-server', `--port=${await steadyPort()}`, '--store=memory');
  const page = await open(t, server.url);
  const question = await say(page, 'ask', 'input required');
  await server.kill();
  await server.start();
  await (await say(page, 'blue', 'not sent')).getByText('no longer has the task').waitFor();
  await reaches(question, 'not found');

  const next = await say(page, 'ask', 'input required');
  await callDirectly(server.url, 'CancelTask', { id: await next.locator('.state .id').innerText() });
  await reload(page);
  await reaches(next, 'canceled');
  assert.equal(await page.getByRole('status').innerText(), '');
});

test('a call that hangs shows the waiting, can be stopped, and times out', async (t) => {
  const agent = await mock(t, { name: 'Mute' }, () => {});
  const patient = await open(t, await triwire(t, 'inspect', agent));
  const answer = await say(patient, 'hello', 'waiting for the agent');
  await answer.getByText(/^\d+ s$/).waitFor();
  await button(patient, 'Stop waiting').click();
  await reaches(answer, 'not confirmed');

  const page = await open(t, await triwire(t, 'inspect', agent, '--timeout=3s'));
  assert.match(await (await say(page, 'hello', 'not confirmed')).innerText(), /TimeoutError/);
  assert.equal(await composer(page).inputValue(), 'hello');
  await show(page, 'Tasks');
  await page.locator('#list-end').getByText('TimeoutError').waitFor();
});

test('a stream that falls silent times out, and its task can be followed again', async (t) => {
  const task = (state) => ({ id: 't', contextId: 'c', status: { state } });
  const agent = await mock(t, { name: 'Drowsy', capabilities: { streaming: true } }, (call, response) => {
    if (call.method === 'GetTask')
      return json(response, { jsonrpc: '2.0', id: call.id, result: task('TASK_STATE_FAILED') });
    response.setHeader('content-type', 'text/event-stream').write(event(call, { task: task('TASK_STATE_WORKING') }));
  });
  const page = await open(t, await triwire(t, 'inspect', agent, '--timeout=3s'));
  const answer = await say(page, 'hello', 'last seen working');
  assert.match(await answer.innerText(), /TimeoutError the agent has said nothing new for 3s/);
  await button(page, 'Follow again').click();
  await reaches(answer, 'failed');
});
