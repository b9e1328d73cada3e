// A card or a reply that is wrong is pointed out, and no earlier verdict outlives it.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import test from 'node:test';
import { button, open, reaches, say, show, visit, wireOf } from './harness.mjs';
import { demo, folder, json, mock, scripted, site, steadyPort, streaming, triwire } from './servers.mjs';

const cardOf = async (url) => (await fetch(new URL('/.well-known/agent-card.json', url))).json();
const verdicts = (page) =>
  page
    .locator('#card .badge')
    .getByText(/^(valid|verified)$/)
    .allInnerTexts();

async function fetchAgain(page, outcome) {
  await button(page, 'Fetch again').click();
  await page.getByText(outcome).first().waitFor();
}

/** A signed card, and the keys that verify it. */
async function signedCard(t) {
  const key = `${folder(t)}/key`;
  const jwks = execFileSync(process.env.TRIWIRE, ['card', 'keygen', key], { encoding: 'utf8', stdio: 'pipe' });
  writeFileSync(`${key}.json`, jwks);
  return { card: await cardOf(await demo(t, `--sign-key=${key}`)), jwks, jwksFile: `${key}.json` };
}

test('the verdict is withdrawn when the card is tampered with or broken, or the keys are bad', async (t) => {
  const { card, jwks } = await signedCard(t);
  let served = card;
  const page = await open(t, await triwire(t, 'inspect', await site(t, (_, response) => json(response, served))));
  await show(page, 'Card');
  await page.getByText('Check with your own keys').click();
  const check = async (keys, outcome) => {
    await page.getByLabel('Public keys').fill(keys);
    await button(page, 'Check').click();
    await page.getByText(outcome).waitFor();
  };
  await check(jwks, 'Signed by the key');
  assert.deepEqual(await verdicts(page), ['valid', 'verified']);
  await check('no key', 'Your keys cannot be read');
  assert.deepEqual(await verdicts(page), ['valid']);
  await check(jwks, 'Signed by the key');

  served = { ...card, name: 'Impostor' };
  await fetchAgain(page, 'Not to be trusted');
  assert.deepEqual(await verdicts(page), ['valid']);
  served = 'broken';
  await fetchAgain(page, 'No card');
  assert.deepEqual(await verdicts(page), []);
  served = card;
  await fetchAgain(page, 'Signed by the key');
});

test('a card file that is edited under --verify loses its verdict', async (t) => {
  const { card, jwksFile } = await signedCard(t);
  const file = `${folder(t)}/card.json`;
  writeFileSync(file, JSON.stringify(card));
  const page = await open(t, await triwire(t, 'inspect', file, `--verify=${jwksFile}`));
  await show(page, 'Card');
  assert.deepEqual(await verdicts(page), ['valid', 'verified']);
  writeFileSync(file, JSON.stringify({ ...card, name: 'Impostor' }));
  await fetchAgain(page, 'No card');
  assert.deepEqual(await verdicts(page), []);
  assert.match(await page.getByRole('alert').innerText(), /sign/);
});

/** What a server gives for a card: its status, its type and its body. */
const NO_CARDS = {
  'is HTML': [200, 'text/html', `<!doctype html>${'<p>Welcome</p>'.repeat(50)}<p>Sign in first</p>`],
  'has a field of the wrong type': [200, 'application/json', '{\n  "name": "Odd",\n  "skills": "many"\n}'],
  'is at another address': [404, 'text/plain', 'Try /agents/odd'],
  'is behind a failing gateway': [502, 'text/html', '<h1>Bad gateway</h1>'],
};

test('where a card is wrong, the page opens and shows what came', async (t) => {
  let reply;
  const agent = await site(t, (_, response) =>
    response.writeHead(reply[0], { 'content-type': reply[1] }).end(reply[2]),
  );
  const url = await triwire(t, 'inspect', agent);
  for (const [name, [status, type, body]] of Object.entries(NO_CARDS)) {
    await t.test(`one that ${name}`, async (t) => {
      reply = [status, type, body];
      const page = await visit(t, url);
      await button(page, 'See what came').click();
      assert.equal(await page.locator('#card .opening').nth(1).innerText(), String(status));
      assert.equal(await page.locator('#card pre').first().innerText(), body);
    });
  }
});

test('the page opens while the agent is down, and finds it once it is up', async (t) => {
  const port = await steadyPort();
  const page = await visit(t, await triwire(t, 'inspect', `http://127.0.0.1:${port}`));
  assert.match(await page.getByRole('alert').innerText(), /UnreachableError/);
  await triwire(t, 'demo-server', `--port=${port}`);
  await button(page, 'Try again').click();
  await page.locator('#welcome h2').waitFor();
  await say(page, 'hello', 'completed');
});

test('a card that hangs shows the waiting, times out, and shows as much as came', async (t) => {
  const agent = await site(t, (_, response) => response.writeHead(200).write('{"name": "Slo'));
  const patient = await visit(t, await triwire(t, 'inspect', agent, '--timeout=1h'));
  await reaches(patient.locator('#trouble'), 'fetching the card');
  const page = await visit(t, await triwire(t, 'inspect', agent, '--timeout=3s'));
  assert.match(await page.getByRole('alert').innerText(), /TimeoutError/);
  await button(page, 'See what came').click();
  assert.equal(await page.locator('#card pre').innerText(), '{"name": "Slo');
});

test('a security scheme that cannot be used makes a card invalid', async (t) => {
  const securitySchemes = {
    key: { apiKeySecurityScheme: { location: 'header' } },
    http: { httpAuthSecurityScheme: {} },
    oauth: { oauth2SecurityScheme: { flows: { clientCredentials: {} } } },
    oidc: { openIdConnectSecurityScheme: {} },
    hidden: { apiKeySecurityScheme: { location: 'body', name: 'key' } },
  };
  const page = await open(t, await scripted(t, { ...(await cardOf(await demo(t))), securitySchemes }));
  await show(page, 'Card');
  const faults = await page.locator('.findings').first().innerText();
  for (const fault of ['key.name', 'http.scheme', 'oauth.tokenUrl', 'oidc.openIdConnectUrl', '"hidden" is in "body"']) {
    assert.ok(faults.includes(fault), faults);
  }
  assert.deepEqual(await verdicts(page), []);
});

const findings = (within) =>
  within
    .locator('.finding')
    .allInnerTexts()
    .then((texts) => texts.join('\n'));

test('a REST error with status 200 is pointed out, and is no empty list', async (t) => {
  const error = { code: 500, status: 'INTERNAL', message: 'The database is away' };
  const agent = await mock(t, { name: 'Cheery' }, (_, response) => json(response, { error }), 'HTTP+JSON');
  const page = await open(t, await triwire(t, 'inspect', agent));
  await show(page, 'Tasks');
  await page.locator('#tasks .finding').first().waitFor();
  assert.match(await findings(page.locator('#tasks')), /§11\.6.*The database is away/s);
  assert.equal(await page.getByText('No tasks match').count(), 0);
});

test('a reply with the wrong id is pointed out in the chat, and is not OK on the wire', async (t) => {
  const result = { message: { messageId: '1', role: 'ROLE_AGENT', parts: [{ text: 'Hi' }] } };
  const agent = await mock(t, { name: 'Muddled' }, (_, response) =>
    json(response, { jsonrpc: '2.0', id: 'x', result }),
  );
  const page = await open(t, await triwire(t, 'inspect', agent));
  const answer = await say(page, 'hello');
  await answer.getByText('Hi', { exact: true }).waitFor();
  assert.match(await findings(answer), /its id is "x"/);
  const call = await wireOf(page, 'SendMessage');
  await call.getByText(/^\d+ ms$/).waitFor();
  assert.deepEqual(await call.locator('summary .badge').allInnerTexts(), ['1 fault']);
  assert.match(await findings(call), /its id is "x"/);
});

test('an unknown state is named as such, and pointed out once however often it is polled', async (t) => {
  const task = { id: 't', contextId: 'c', status: { state: 'TASK_STATE_PONDERING' } };
  const results = { SendMessage: { task }, GetTask: task, ListTasks: { tasks: [task] } };
  const page = await open(t, await scripted(t, { name: 'Musing' }, ({ method }) => results[method]));
  const answer = await say(page, 'hello', 'unknown state');
  await (await wireOf(page, 'SendMessage')).locator('.opening').nth(5).waitFor();
  assert.equal((await findings(answer)).match(/one that the protocol defines/g).length, 1);
  assert.match(await answer.innerText(), /TASK_STATE_PONDERING/);
  await show(page, 'Tasks');
  await reaches(page.locator('#task-list'), 'unknown state');
  assert.match(await findings(page.locator('#tasks')), /one that the protocol defines/);
});

test('an empty stream and an empty reply are pointed out', async (t) => {
  const silent = await streaming(t, { name: 'Silent', capabilities: { streaming: true } }, []);
  assert.match(await findings(await say(await open(t, silent), 'hello', 'not confirmed')), /§3\.1\.2/);
  const blank = await scripted(t, { name: 'Blank' }, () => ({ message: { messageId: '1', role: 'ROLE_AGENT' } }));
  await (await say(await open(t, blank), 'hello')).getByText('the reply has nothing in it').waitFor();
});
