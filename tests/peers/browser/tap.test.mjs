// A tap's inspector shows what others say.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import test from 'node:test';
import { promisify } from 'node:util';
import { reaches, visit, wireOf } from './harness.mjs';
import { callDirectly, demo, json, mock, runTriwire, sendDirectly, steadyPort } from './servers.mjs';

async function tapOf(t, agent) {
  const port = await steadyPort();
  return {
    ...(await runTriwire(t, 'tap', new URL('/', agent).href, `--port=${port}`)),
    front: `http://127.0.0.1:${port}`,
  };
}

test('each exchange shows, from before the page opened and as it happens, without credentials', async (t) => {
  const tap = await tapOf(t, await demo(t));
  await sendDirectly(tap.front, 'earlier');
  const page = await visit(t, tap.url);
  await (await wireOf(page, '#1 SendMessage')).getByText('earlier').first().waitFor();

  const words = ['send', '-a', tap.front, '--transport=GRPC', '--svc-param=x-key:s3cr3t', 'over gRPC'];
  await promisify(execFile)(process.env.TRIWIRE, words);
  const call = await wireOf(page, 'SendStreamingMessage GRPC');
  await call.getByText('TASK_STATE_COMPLETED').first().waitFor();
  assert.match(await call.innerText(), /x-key: \(secret\)[^]*over gRPC/);

  await assert.rejects(callDirectly(tap.front, 'GetTask', { id: 'none' }));
  await reaches(page.locator('#wire'), 'TASK_NOT_FOUND');
  await tap.kill();
  await page.getByText('The tap has stopped').waitFor();
});

test('a broken rule is pointed out', async (t) => {
  const wrongId = (_, response) =>
    json(response, { jsonrpc: '2.0', id: 'other', error: { code: -32001, message: 'No' } });
  const tap = await tapOf(t, await mock(t, { name: 'Careless' }, wrongId));
  const page = await visit(t, tap.url);
  await assert.rejects(callDirectly(tap.front, 'GetTask', { id: 'none' }));
  await (await wireOf(page, 'GetTask')).getByText('its id is "other"').waitFor();
});
