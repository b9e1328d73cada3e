import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import test from 'node:test';
import {
  blankPage,
  button,
  chunksIn,
  copied,
  lists,
  open,
  reaches,
  say,
  show,
  useCredentials,
  wireOf,
} from './harness.mjs';
import { demo, event, folder, json, mock, scripted, sendDirectly, triwire } from './servers.mjs';

test("a skill's example is one click to send", async (t) => {
  const page = await open(t, await demo(t));
  await show(page, 'Card');
  await button(page.locator('#card'), 'whoami').click();
  assert.equal(await page.locator('.theirs .markdown').innerText(), 'anonymous');
  assert.ok(await page.locator('.theirs').isVisible());
});

test("a card's faults are listed with their sections", async (t) => {
  const page = await open(t, await scripted(t, { name: 'Sloppy', securityRequirements: [{ schemes: { key: {} } }] }));
  await show(page, 'Card');
  const faults = await page.locator('.findings').first().innerText();
  assert.match(faults, /error\s+The card has each required field §5\.7\s+it lacks description, version/);
  assert.match(faults, /warning\s+The card declares each security scheme.*\s+"key" is not declared/);
});

test('a signature is verified by pasted keys, or by those of --verify', async (t) => {
  const keys = folder(t);
  const keygen = (name) =>
    execFileSync(process.env.TRIWIRE, ['card', 'keygen', `${keys}/${name}`], { encoding: 'utf8' });
  const [ours, theirs] = ['ours', 'theirs'].map(keygen);
  const { origin } = new URL(await demo(t, `--sign-key=${keys}/ours`));
  const page = await open(t, await triwire(t, 'inspect', origin));
  await show(page, 'Card');
  await reaches(page, 'unchecked');
  await page.getByText('Check with your own keys').click();
  for (const [pasted, state] of [
    [theirs, 'invalid'],
    [ours, 'verified'],
  ]) {
    await page.getByLabel('Public keys').fill(pasted);
    await button(page, 'Check').click();
    await reaches(page, state);
  }
  writeFileSync(`${keys}/jwks.json`, ours);
  const trusting = await open(t, await triwire(t, 'inspect', origin, `--verify=${keys}/jwks.json`));
  await show(trusting, 'Card');
  assert.match(await trusting.locator('aside').innerText(), /verified Signed by the key/);
});

test('the extended card is shown when asked for', async (t) => {
  const card = { name: 'Shy', capabilities: { extendedAgentCard: true } };
  const page = await open(t, await scripted(t, card, () => ({ ...card, skills: [{ name: 'Hidden talent' }] })));
  await show(page, 'Card');
  await button(page, 'Show the extended card').click();
  assert.equal(await page.locator('.skills h4').innerText(), 'Hidden talent');
});

test('an address without its key says so, and works once it has it', async (t) => {
  const url = await triwire(t, 'inspect', new URL(await demo(t)).origin);
  const page = await blankPage(t);
  await page.goto(url.split('#')[0]);
  assert.match(await page.getByRole('alert').innerText(), /key is missing or wrong/);
  await page.goto(url);
  await page.locator('h1', { hasText: 'Triwire demo' }).waitFor();
  assert.equal(await page.getByRole('alert').count(), 0);
});

test('tasks are listed a page at a time, and filtered by state, context and age', async (t) => {
  const url = await demo(t);
  const { task } = await sendDirectly(url, 'ask');
  await sendDirectly(url, 'fail');
  for (let number = 0; number < 30; number += 1) await sendDirectly(url, `echo ${number}`);
  const page = await open(t, url);
  await show(page, 'Tasks');
  await lists(page, 30);
  await button(page, 'Show more').click();
  await lists(page, 32);
  await page.getByLabel('State', { exact: true }).selectOption('failed');
  await lists(page, 1);
  assert.match(await page.locator('#task-list').innerText(), /^fail\s+failed/);
  await page.getByLabel('Context id').fill(task.contextId);
  await page.keyboard.press('Enter');
  await lists(page, 0);
  await page.getByLabel('State', { exact: true }).selectOption('Any state');
  await lists(page, 1);
  assert.match(await page.locator('#task-list').innerText(), /^ask\s+input required/);
  await page.clock.setFixedTime(Date.now() + 600_000);
  await page.getByLabel('Last change').selectOption('Last 5 minutes');
  await lists(page, 0);
});

test("the timeline follows somebody else's running task, with each chunk once", async (t) => {
  const url = await demo(t);
  await sendDirectly(url, 'stream 10000 50', { configuration: { returnImmediately: true } });
  const page = await open(t, url);
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  const timeline = page.locator('#timeline');
  await timeline.getByText(/\d\d chunks/).waitFor();
  await button(timeline, 'Cancel task').click();
  await reaches(page.locator('#task-list'), 'canceled');
  assert.deepEqual(await timeline.locator('.steps .badge').allInnerTexts(), ['working', 'canceled']);
  const chunks = await chunksIn(timeline);
  assert.deepEqual(chunks, [...chunks.keys()]);
});

test('where the protocol cannot list tasks, those of the talk are listed', async (t) => {
  const page = await open(t, await demo(t));
  await page.getByLabel('Transport').selectOption('JSON-RPC 0.3');
  await say(page, 'hello', 'completed');
  await show(page, 'Tasks');
  assert.match(await page.getByRole('alert').innerText(), /UnsupportedOperationError/);
  assert.match(await page.locator('#task-list').innerText(), /^hello\s+completed/);
});

test('the timeline of a talk has its messages, states and artifact in order', async (t) => {
  const page = await open(t, await demo(t));
  await say(page, 'ask', 'input required');
  await say(page, 'blue', 'completed');
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  const steps = await page.locator('.steps .row > :first-child').allInnerTexts();
  assert.match(steps.join(), /^Caller,.*working,input required,Caller,.*working,Artifact,completed$/);
});

for (const transport of ['JSON-RPC 1.0', 'REST 1.0']) {
  test(`a call over ${transport} that is copied as curl runs in a shell, with its secret from a variable`, async (t) => {
    const page = await open(t, await demo(t, '--accept-bearer=ann=ann-token'));
    await page.getByLabel('Transport').selectOption(transport);
    await useCredentials(page, { 'Bearer token': 'ann-token' });
    await say(page, "it's $(echo run) `echo run`", 'completed');
    const command = await copied(page, await wireOf(page, 'SendStreamingMessage'), 'Copy as curl');
    assert.doesNotMatch(command, /ann-token/);
    const env = { PATH: process.env.PATH, AUTHORIZATION: 'Bearer ann-token' };
    const output = execFileSync('sh', ['-c', command], { env, encoding: 'utf8', stdio: 'pipe' });
    assert.ok(output.includes("it's $(echo run) `echo run`") && output.includes('TASK_STATE_COMPLETED'), output);
  });
}

test('a call over gRPC shows its messages as JSON, and is copied for grpcurl', async (t) => {
  const page = await open(t, await demo(t));
  await page.getByLabel('Transport').selectOption('gRPC 1.0');
  await say(page, 'hello', 'completed');
  const call = await wireOf(page, 'SendStreamingMessage');
  await call.getByText('grpc-status: 0').waitFor();
  assert.match(await call.innerText(), /"state": "TASK_STATE_COMPLETED"/);
  const command = await copied(page, call, 'Copy as grpcurl');
  assert.match(
    command,
    /^grpcurl -plaintext .*"hello".*'127\.0\.0\.1:\d+' 'lf\.a2a\.v1\.A2AService\/SendStreamingMessage'$/s,
  );
});

test('the list keeps its pages, its place and its timeline while another view shows', async (t) => {
  const url = await demo(t);
  for (let number = 0; number < 100; number += 1) await sendDirectly(url, `echo ${number}`);
  const page = await open(t, url);
  await show(page, 'Tasks');
  await lists(page, 30);
  assert.equal(await page.locator('#task-count').innerText(), '30 of 100 tasks');
  for (const count of [60, 90]) {
    await button(page, 'Show more').click();
    await lists(page, count);
  }
  const id = await page.locator('#task-list .id').nth(79).innerText();
  const row = page.locator('#task-list button', { hasText: id });
  await row.click();
  await reaches(page.locator('#timeline'), 'completed');
  const place = (await row.boundingBox()).y;

  await show(page, 'Wire');
  await sendDirectly(url, 'a newer task');
  await show(page, 'Tasks');
  await page.getByText('90 of 101 tasks').waitFor();
  assert.ok(Math.abs((await row.boundingBox()).y - place) < 2);
  assert.equal(await row.getAttribute('aria-current'), 'true');
  assert.ok((await page.locator('#timeline').innerText()).includes(id));
});

test('a chunk that is still on its way when its task is canceled shows once', async (t) => {
  const ids = { taskId: 't', contextId: 'c' };
  const artifact = (text) => ({ artifactId: 'a', parts: [{ text }] });
  const task = (state, text) => ({ id: 't', contextId: 'c', status: { state }, artifacts: [artifact(text)] });
  const working = task('TASK_STATE_WORKING', 'one');
  const results = {
    ListTasks: { tasks: [working] },
    GetTask: working,
    CancelTask: task('TASK_STATE_CANCELED', 'one two'),
  };
  let send;
  const agent = await mock(t, { name: 'Late', capabilities: { streaming: true } }, (call, response) => {
    if (call.method in results) return json(response, { jsonrpc: '2.0', id: call.id, result: results[call.method] });
    response.setHeader('content-type', 'text/event-stream');
    send = (result) => response.write(event(call, result));
    send({ task: working });
    send({
      statusUpdate: { ...ids, status: { ...working.status, message: { messageId: 'm', parts: [{ text: 'Busy' }] } } },
    });
  });
  const page = await open(t, await triwire(t, 'inspect', agent));
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  const timeline = page.locator('#timeline');
  await timeline.getByText('Busy').waitFor();
  await button(timeline, 'Cancel task').click();
  await reaches(timeline, 'canceled');
  for (const text of [' two', ' end']) send({ artifactUpdate: { ...ids, append: true, artifact: artifact(text) } });
  assert.equal(await timeline.getByText(/ end$/).innerText(), 'one two end');
});
