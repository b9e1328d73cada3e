// What must hold whoever wrote the agent: on Triwire and on the official SDKs, with streams and without.

import assert from 'node:assert/strict';
import test from 'node:test';
import {
  button,
  cancelStream,
  composer,
  copied,
  formatted,
  lists,
  moreChunks,
  open,
  reaches,
  reload,
  say,
  show,
  wireOf,
} from './harness.mjs';
import { durableDemo, peer, sendDirectly, triwire } from './servers.mjs';

const AGENTS = {
  Triwire: durableDemo,
  'the Python SDK': (t) => peer(t, 'Python'),
  'the JavaScript SDK': (t) => peer(t, 'JavaScript'),
};

const idOf = (answer) => answer.locator('.state .id').innerText();
const textOf = (answer) => answer.locator('.markdown').innerText();

/** @typedef {{name: keyof AGENTS, agent: import('./servers.mjs').Program, method: string}} Setup */

/** @type {Record<string, (page: import('playwright-core').Page, setup: Setup) => Promise<void>>} */
const BEHAVIOURS = {
  async 'an answer goes to the task that asked on each binding, and only real faults are found'(
    page,
    { method, name },
  ) {
    for (const transport of ['JSON-RPC 1.0', 'REST 1.0', 'gRPC 1.0']) {
      await page.getByLabel('Transport').selectOption(transport);
      const question = await say(page, 'ask', 'input required');
      const answer = await say(page, 'blue', 'completed');
      assert.equal(await textOf(answer), 'blue');
      assert.equal(await idOf(answer), await idOf(question));
    }
    assert.equal(await page.locator('.call', { hasText: method }).count(), 6);
    // The Python SDK begins the stream of an answer with an update, where the specification wants the task.
    const isAtFault = name === 'the Python SDK' && method === 'SendStreamingMessage';
    const faults = await page.getByRole('alert').locator('strong').allInnerTexts();
    assert.deepEqual(faults, Array(isAtFault ? 3 : 0).fill('Breaks §3.1.2'));
  },

  async 'a growing answer keeps a selection, goes on after a reload, and can be canceled'(page) {
    const answer = await say(page, 'stream 10000 50', 'working');
    await moreChunks(answer);
    await answer
      .locator('.markdown p')
      .first()
      .evaluate(({ firstChild }) => getSelection().setBaseAndExtent(firstChild, 0, firstChild, 16));
    await moreChunks(answer);
    assert.equal(await page.evaluate(() => String(getSelection())), '0'.repeat(16));
    await reload(page);
    await moreChunks(answer);
    await cancelStream(page, answer);
  },

  async 'a reload brings back the talk, the view, the interface and the draft'(page, { method }) {
    await page.getByLabel('Transport').selectOption('REST 1.0');
    await say(page, 'hello', 'completed');
    const question = await say(page, 'ask', 'input required');
    const talk = await page.locator('#talk').innerText();
    await composer(page).fill('blue');
    await show(page, 'Card');
    await reload(page);
    assert.ok(await page.getByRole('tabpanel', { name: 'Card' }).isVisible());
    await show(page, 'Chat');
    await page.getByText('waits for your answer').waitFor();
    assert.equal(await page.locator('#talk').innerText(), talk);
    await button(page, 'Send').click();
    const answer = page.locator('.theirs').nth(2);
    await reaches(answer, 'completed');
    assert.equal(await textOf(answer), 'blue');
    assert.equal(await idOf(answer), await idOf(question));
    assert.equal(await page.locator('.call', { hasText: `${method} HTTP+JSON` }).count(), 1);
  },

  async "somebody else's task and its context can be continued from Tasks"(page, { agent }) {
    const { task } = await sendDirectly(agent.url, 'ask');
    await show(page, 'Tasks');
    await page.locator('#task-list button', { hasText: task.id }).click();
    await button(page, 'Continue task').click();
    assert.match(await page.locator('#talk').innerText(), /^ask\s+What should I echo\?/);
    assert.equal(await idOf(await say(page, 'blue', 'completed')), task.id);

    await button(page, 'New conversation').click();
    await show(page, 'Tasks');
    await button(page, 'Continue context').click();
    assert.notEqual(await idOf(await say(page, 'red', 'completed')), task.id);
    await show(page, 'Tasks');
    await page.getByLabel('Context id').fill(task.contextId);
    await page.keyboard.press('Enter');
    await lists(page, 2);
    assert.equal(await page.locator('#task-count').innerText(), '2 tasks');
  },

  async 'the chat lets go of a task that ended elsewhere, and says why'(page, { agent }) {
    const question = await say(page, 'ask', 'input required');
    await sendDirectly(agent.url, 'red', { taskId: await idOf(question) });
    const refused = await say(page, 'blue', 'not sent');
    await refused.getByText('The task that asked is now completed').waitFor();
    await reaches(question, 'completed');
    assert.equal(await page.getByRole('status').innerText(), '');
    await button(page, 'Send').click();
    const answer = page.locator('.theirs').nth(2);
    await reaches(answer, 'completed');
    assert.equal(await textOf(answer), 'blue');
  },

  async 'text can be seen as sent, and data that only looks secret is copied as sent'(page, { method }) {
    const text = '2*3*4 __init__.py C:\\Users\\_me';
    await button(page, 'Data').click();
    await page.getByLabel('Data as JSON').fill('{"token":"ETH"}');
    const answer = await say(page, text, 'completed');
    await formatted(answer);
    await button(answer, 'Show as sent').click();
    assert.equal(await answer.locator('.plain-text').innerText(), text);
    const call = await wireOf(page, method);
    assert.ok((await copied(page, call, 'Copy as curl')).includes('{"token":"ETH"}'));
    assert.doesNotMatch((await call.locator('pre').allInnerTexts()).join(), /\(secret\)/);
  },

  async 'a killed agent is reported, and its task is followed to its true state'(page, { agent, name }) {
    const answer = await say(page, 'stream 10000 50', 'working');
    await agent.kill();
    await answer.getByText('The connection broke').waitFor();
    await reaches(answer, 'last seen working');
    await agent.start();
    if (name === 'Triwire') {
      await reaches(answer, 'working');
      await moreChunks(answer);
      await cancelStream(page, answer);
    } else {
      await reaches(answer, 'not found');
    }
    await say(page, 'hello', 'completed');
  },
};

for (const [name, start] of Object.entries(AGENTS)) {
  test(`an agent on ${name}`, async (t) => {
    const agent = await start(t);
    const url = await triwire(t, 'inspect', new URL(agent.url).origin);
    for (const streams of [true, false]) {
      const method = streams ? 'SendStreamingMessage' : 'SendMessage';
      for (const [behaviour, check] of Object.entries(BEHAVIOURS)) {
        await t.test(`${behaviour}, ${streams ? 'with' : 'without'} streams`, async (t) => {
          const page = await open(t, url);
          await page.getByLabel('Stream').setChecked(streams);
          await check(page, { agent, method, name });
        });
      }
    }
  });
}
