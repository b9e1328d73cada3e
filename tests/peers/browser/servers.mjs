// The agents and inspectors of a test. Each listens on loopback, and stops when its test ends.

import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

/** @typedef {import('node:test').TestContext} Test */
/** @typedef {{url: string, kill(): Promise<void>, start(): Promise<void>}} Program */

/** These scripts run from `target/peers/browser`. @param {string} path */
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

/**
 * Runs a program until it prints an address. It can be killed, and started again.
 * @param {Test} t
 * @param {string[]} command
 * @param {{stream: 'stdout' | 'stderr', pattern: RegExp, cwd?: string}} address
 * @returns {Promise<Program>}
 */
async function run(t, [file, ...words], { stream, pattern, cwd }) {
  let child;
  const program = {
    url: '',
    async start() {
      const stdio = ['ignore', ...['stdout', 'stderr'].map((name) => (name === stream ? 'pipe' : 'ignore'))];
      child = spawn(file, words, { env: { PATH: process.env.PATH, PYTHONDONTWRITEBYTECODE: '1' }, stdio, cwd });
      let said = '';
      for await (const line of createInterface(child[stream])) {
        said += `${line}\n`;
        program.url = pattern.exec(line)?.[0] ?? '';
        if (program.url) break;
      }
      if (!program.url) throw new Error(`${file} ${words[0]} printed no address: ${said}`);
      child[stream].resume();
    },
    async kill() {
      if (child.kill('SIGKILL')) await once(child, 'exit');
    },
  };
  t.after(program.kill);
  await program.start();
  return program;
}

/** Runs `triwire`, whose `url` is that of its inspector. @param {Test} t @param {string[]} words */
export const runTriwire = (t, ...words) =>
  run(t, [process.env.TRIWIRE, ...words], {
    stream: words[0] === 'inspect' ? 'stdout' : 'stderr',
    pattern: /http:\S+\/inspector\S*/,
  });

/** Gives the address of the inspector. @param {Test} t @param {string[]} words */
export const triwire = async (t, ...words) => (await runTriwire(t, ...words)).url;

/** @param {Test} t @param {string[]} flags */
export const demo = (t, ...flags) => triwire(t, 'demo-server', '--port=0', ...flags);

/** A demo agent that has its port and its tasks again after a restart. @param {Test} t */
export const durableDemo = async (t) =>
  runTriwire(t, 'demo-server', `--port=${await steadyPort()}`, `--store=sqlite:${folder(t)}/tasks.db`);

/** Serves the example `desk.mjs` in a worker. `url` is that of its console, and `mend` makes its charges succeed. */
export async function desk(t, ...flags) {
  const cwd = folder(t);
  cpSync(beside('../../../examples/workers/desk.mjs'), `${cwd}/desk.mjs`);
  cpSync(beside('../../../packages/node'), `${cwd}/node_modules/triwire`, { recursive: true });
  const command = [process.env.TRIWIRE, 'serve', '--node=desk.mjs', '--resumable', '--port=0', ...flags];
  const program = await run(t, command, { stream: 'stderr', pattern: /http:\S+\/admin/, cwd });
  return Object.assign(program, { mend: () => writeFileSync(`${cwd}/bank`, '') });
}

const PEERS = {
  Python: [beside('../python/bin/python'), beside('../../../tests/peers/python/agent.py')],
  JavaScript: [process.execPath, beside('../js/agent.mjs')],
};

/** An agent on an official SDK. It forgets its tasks in a restart. @param {Test} t @param {keyof PEERS} name */
export const peer = async (t, name) =>
  run(t, [...PEERS[name], `--port=${await steadyPort()}`], { stream: 'stdout', pattern: /^http:\S+/ });

/** A free port below those that the system hands out, so that no connection takes it during a restart. */
export async function steadyPort() {
  for (;;) {
    const port = randomInt(10_000, 20_000);
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch {
      continue;
    }
    await once(server.close(), 'close');
    return port;
  }
}

/** @param {Test} t */
export function folder(t) {
  const path = mkdtempSync(`${tmpdir()}/inspector`);
  t.after(() => rmSync(path, { recursive: true, force: true, maxRetries: 3 }));
  return path;
}

/** Serves on loopback, and gives the URL. @param {Test} t @param {import('node:http').RequestListener} answer */
export async function site(t, answer, port = 0) {
  const server = createServer(answer).listen(port, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** @param {import('node:http').ServerResponse} response @param {unknown} body */
export const json = (response, body) =>
  response.setHeader('content-type', 'application/json').end(JSON.stringify(body));

/** One event of a JSON-RPC stream. @param {{id: unknown}} call @param {object} result */
export const event = ({ id }, result) => `data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`;

/**
 * Serves a card with these fields, leaves each call to `answer`, and gives the URL.
 * @param {Test} t
 * @param {object} card
 * @param {(call: any, response: import('node:http').ServerResponse, request: import('node:http').IncomingMessage) => void} answer
 */
export async function mock(t, card, answer, protocolBinding = 'JSONRPC') {
  const url = await site(t, async (request, response) => {
    const supportedInterfaces = [{ url, protocolBinding, protocolVersion: '1.0' }];
    if (request.url.startsWith('/.well-known/')) return json(response, { supportedInterfaces, ...card });
    answer(JSON.parse(String(Buffer.concat(await request.toArray())) || '{}'), response, request);
  });
  return url;
}

/** Inspects an agent on JSON-RPC that does not stream, with these fields in its card and this result for each call. */
export async function scripted(t, card, result) {
  const answer = (call, response, request) =>
    json(response, { jsonrpc: '2.0', id: call.id, result: result(call, request) });
  return triwire(t, 'inspect', await mock(t, card, answer));
}

/** Inspects an agent on JSON-RPC that answers each call with a stream of these results. */
export async function streaming(t, card, results) {
  const answer = (call, response) =>
    response.setHeader('content-type', 'text/event-stream').end(results.map((each) => event(call, each)).join(''));
  return triwire(t, 'inspect', await mock(t, card, answer));
}

/**
 * Calls an agent as somebody else would, over JSON-RPC.
 * @param {string} url
 * @param {string} method
 * @param {object} params
 */
export async function callDirectly(url, method, params) {
  const response = await fetch(new URL('/', url), {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });
  const { result, error } = await response.json();
  if (error) throw new Error(error.message);
  return result;
}

/**
 * @param {string} url
 * @param {string} text
 * @param {{contextId?: string, taskId?: string, configuration?: object}} [more]
 */
export function sendDirectly(url, text, { configuration, ...ids } = {}) {
  const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }], ...ids };
  return callDirectly(url, 'SendMessage', { message, configuration });
}
