import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import test from 'node:test';
import { button, open, reaches, REPORTS_DOWNLOADS, say, show, useCredentials, wireOf } from './harness.mjs';
import { demo, scripted, streaming, triwire } from './servers.mjs';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const TRANSPORTS = {
  'JSON-RPC 1.0': /^POST http:\S+\d\/$/,
  'REST 1.0': /\/message:stream$/,
  'gRPC 1.0': /\/lf\.a2a\.v1\.A2AService\/SendStreamingMessage$/,
};
const INSPECTORS = {
  "the agent's own inspector": demo,
  'triwire inspect': async (t) => triwire(t, 'inspect', new URL(await demo(t)).origin),
};

for (const [inspector, start] of Object.entries(INSPECTORS)) {
  for (const [transport, opening] of Object.entries(TRANSPORTS)) {
    const openOver = async (t) => {
      const page = await open(t, await start(t));
      await page.getByLabel('Transport').selectOption(transport);
      return page;
    };

    test(`an answer goes to the task that asked, over ${transport} in ${inspector}`, async (t) => {
      const page = await openOver(t);
      const question = await say(page, 'ask', 'input required');
      assert.match(await question.innerText(), /What should I echo\?/);
      assert.match(await page.getByRole('status').innerText(), /waits for your answer/);
      const answer = await say(page, 'blue', 'completed');
      assert.equal(await answer.locator('.markdown').innerText(), 'blue');
      assert.equal(await answer.locator('.state .id').innerText(), await question.locator('.state .id').innerText());
      assert.match(await (await wireOf(page, 'SendStreamingMessage')).locator('.opening').first().innerText(), opening);
    });

    test(`a stream shows as it comes and can be canceled, over ${transport} in ${inspector}`, async (t) => {
      const page = await openOver(t);
      const answer = await say(page, 'stream 10000 50', 'working');
      await answer.getByText('0000000000000002').waitFor();
      assert.ok(await button(page, 'Send').isDisabled());
      await button(page, 'Cancel task').click();
      await reaches(answer, 'canceled');
      assert.ok(await button(page, 'Send').isEnabled());
    });
  }
}

test('a file goes out and comes back byte for byte, and an image shows', { skip: !REPORTS_DOWNLOADS }, async (t) => {
  const page = await open(t, await demo(t));
  const bytes = randomBytes(10_000_000);
  const choosing = page.waitForEvent('filechooser');
  await button(page, 'File').click();
  await (
    await choosing
  ).setFiles([
    { name: 'all.bin', mimeType: 'application/octet-stream', buffer: bytes },
    { name: 'dot.png', mimeType: 'image/png', buffer: Buffer.from(PIXEL, 'base64') },
    { name: 'mistake.txt', mimeType: 'text/plain', buffer: Buffer.from('no') },
  ]);
  await button(page, 'Remove mistake.txt').click();
  const answer = await say(page, 'two files', 'completed');
  assert.equal(await answer.locator('.file').count(), 2);
  assert.equal(
    await answer.getByAltText('dot.png').evaluate((image) => image.decode().then(() => image.naturalWidth)),
    1,
  );
  const [download] = await Promise.all([page.waitForEvent('download'), button(answer, 'Save all.bin').click()]);
  assert.equal(download.suggestedFilename(), 'all.bin');
  assert.ok(bytes.equals(await readFile(await download.path())));
  assert.match(await (await wireOf(page, 'SendStreamingMessage')).innerText(), /… \(13333336 characters\)/);
});

test('data is sent only when it is JSON, and keeps its large integers', async (t) => {
  const page = await open(t, await demo(t));
  await button(page, 'Data').click();
  const data = page.getByLabel('Data as JSON');
  await data.fill('{"id": ');
  await button(page, 'Send').click();
  assert.match(await data.evaluate((field) => field.validationMessage), /JSON/);
  await data.fill('{"id": 9007199254740993}');
  const answer = await say(page, '', 'completed');
  assert.match(await answer.locator('pre').innerText(), /"id": 9007199254740993\n/);
  assert.equal(await page.locator('.mine').count(), 1);
});

test('the context is kept until a new conversation begins', async (t) => {
  const page = await open(t, await demo(t));
  const contextAfter = async (text) => (await say(page, text, 'completed')) && page.locator('#context').innerText();
  const first = await contextAfter('one');
  assert.equal(await contextAfter('two'), first);
  await button(page, 'New conversation').click();
  assert.notEqual(await contextAfter('three'), first);
});

test('a plain message shows without a task, and a failure with its reason', async (t) => {
  const page = await open(t, await demo(t));
  const reply = await say(page, 'reply hello there');
  await reply.locator('.badge').waitFor({ state: 'detached' });
  assert.equal(await reply.innerText(), 'hello there');
  assert.match(await (await say(page, 'fail', 'failed')).innerText(), /Failed, as asked/);
});

test('an agent that does not stream is asked until its task ends', async (t) => {
  const methods = [];
  const url = await scripted(t, { name: 'Slow' }, ({ method }) => {
    if (methods.push(method) === 1) return { task: { id: '1', status: { state: 'TASK_STATE_SUBMITTED' } } };
    const state = methods.length > 2 ? 'TASK_STATE_COMPLETED' : 'TASK_STATE_WORKING';
    return {
      id: '1',
      status: { state },
      artifacts: [{ artifactId: 'a', parts: [{ text: `poll ${methods.length - 1}` }] }],
    };
  });
  const answer = await say(await open(t, url), 'hello', 'completed');
  await answer.getByText('poll 2').waitFor();
  assert.deepEqual(methods, ['SendMessage', 'GetTask', 'GetTask']);
});

test('a draft that the next turn replaces shows in both turns', async (t) => {
  const url = await scripted(t, { name: 'Editor' }, ({ params: { message } }) => {
    const status = { state: message.taskId ? 'TASK_STATE_COMPLETED' : 'TASK_STATE_INPUT_REQUIRED' };
    return { task: { id: '1', status, artifacts: [{ artifactId: 'draft', parts: message.parts }] } };
  });
  const page = await open(t, url);
  await say(page, 'first', 'input required');
  await say(page, 'second', 'completed');
  assert.deepEqual(await page.locator('.theirs .markdown').allInnerTexts(), ['first', 'second']);
});

test('typed credentials name the caller, and show nowhere', async (t) => {
  const page = await open(t, await demo(t, '--accept-bearer=ann=ann-token', '--accept-api-key=bob=bob-key'));
  await (await say(page, 'whoami')).getByText('UnauthenticatedError').waitFor();
  for (const [name, token, key] of [
    ['ann', 'ann-token', ''],
    ['bob', '', 'bob-key'],
  ]) {
    await useCredentials(page, { 'Bearer token': token, 'API key': key });
    assert.equal(await (await say(page, 'whoami', 'completed')).locator('.markdown').innerText(), name);
    assert.doesNotMatch(await (await wireOf(page, 'SendStreamingMessage')).innerText(), /ann-token|bob-key/);
  }
  assert.equal(await page.evaluate(() => localStorage.length + sessionStorage.length), 0);
});

test('a required extension is asked for, beside a typed header', async (t) => {
  const extensions = [{ uri: 'urn:needed', required: true }, { uri: 'urn:optional' }];
  const url = await scripted(t, { name: 'Picky', capabilities: { extensions } }, (_, { headers }) => ({
    message: { messageId: '1', parts: [{ text: `${headers['a2a-extensions']} for ${headers['x-team']}` }] },
  }));
  const page = await open(t, url);
  await button(page, 'Credentials').click();
  await page.getByLabel('Other headers').fill('no colon');
  await button(page, 'Use').click();
  await page.getByRole('alert').getByText('Name: value').waitFor();
  await page.getByLabel('Other headers').fill('X-Team: blue');
  await button(page, 'Use').click();
  assert.equal(await (await say(page, 'hello')).locator('.markdown').innerText(), 'urn:needed for blue');
});

test('the keyboard alone sends a message and changes the view', async (t) => {
  const page = await open(t, await demo(t));
  const focused = () => page.evaluate(() => document.activeElement.id);
  const pressUntil = async (key, id) => {
    for (let presses = 0; (await focused()) !== id; presses += 1) {
      assert.ok(presses < 30, `${key} never reaches ${id}`);
      await page.keyboard.press(key);
    }
  };
  await pressUntil('Tab', 'text');
  for (const key of ['a', 'Shift+Enter', 'b', 'Enter']) await page.keyboard.press(key);
  assert.equal(await page.locator('.theirs .markdown').innerText(), 'a\nb');
  await pressUntil('Shift+Tab', 'chat-tab');
  await page.keyboard.press('ArrowRight');
  assert.ok(await page.getByRole('tabpanel', { name: 'Card' }).isVisible());
});

test('no view scrolls sideways in a narrow window, and the theme can be switched', async (t) => {
  const page = await open(t, await demo(t), { viewport: { width: 340, height: 640 } });
  await say(page, 'stream 20', 'completed');
  const overflowing = () =>
    [document.documentElement, ...document.querySelectorAll('.scroller')].filter(
      (box) => box.scrollWidth > box.clientWidth,
    ).length;
  for (const view of ['Chat', 'Card', 'Tasks', 'Wire']) {
    await show(page, view);
    if (view === 'Tasks') await page.locator('#task-list button').click();
    if (view === 'Wire') await wireOf(page, 'SendStreamingMessage');
    assert.equal(await page.evaluate(overflowing), 0, view);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), 'rgb(255, 255, 255)');
  await button(page, 'Switch between light and dark').click();
  assert.notEqual(await background(), 'rgb(255, 255, 255)');
});

const FERRY = { name: 'Ferry', capabilities: { streaming: true } };
const said = (text) => ({ messageId: 'm', role: 'ROLE_AGENT', parts: [{ text }] });
const completed = (fields) => ({ task: { id: 't', status: { state: 'TASK_STATE_COMPLETED' }, ...fields } });

test('an answer is shown whole and once, wherever the agent puts it', async (t) => {
  const pieces = ['The ferry ', 'leaves ', 'at nine'].map((text) => ({ message: said(text) }));
  const inHistory = completed({ history: [said('The ferry leaves at nine')] });
  const working = { task: { id: 't', status: { state: 'TASK_STATE_WORKING' } } };
  const artifact = { artifactId: 'a', parts: [{ kind: 'text', text: 'The ferry leaves at nine' }] };
  const flat = { kind: 'artifact-update', taskId: 't', artifact };
  for (const events of [pieces, [inHistory], [working, ...pieces, inHistory], [working, flat, completed()]]) {
    const answer = await say(await open(t, await streaming(t, FERRY, events)), 'When?');
    await answer.locator('.badge.busy').waitFor({ state: 'detached' });
    assert.deepEqual(await answer.locator('.markdown').allInnerTexts(), ['The ferry leaves at nine']);
  }
});

test('whole parts stay apart, a thought is folded away, and what is unread is named', async (t) => {
  const thought = { text: 'Let me count.', metadata: { adk_thought: true } };
  const artifacts = [{ artifactId: 'a', parts: [thought, { text: 'Total: 10' }, { text: '20 items' }] }];
  const page = await open(t, await streaming(t, FERRY, [{ telepathy: 'pier 7' }, completed({ artifacts })]));
  const answer = await say(page, 'How many?', 'completed');
  assert.deepEqual(await answer.locator('.markdown').allInnerTexts(), ['Total: 10', '20 items']);
  assert.equal(await answer.getByText('Let me count.').isVisible(), false);
  assert.match(await answer.locator('.caution').innerText(), /pier 7/);
});
