// A worker of `triwire serve --node`. It takes the server's frames, and ends when the server does.

import { connect } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { load } from './load.js';
import { Outgoing } from './outgoing.js';
import { Scope, steps } from './scope.js';

const { TRIWIRE_WORKER: address, TRIWIRE_AGENT: file } = process.env;
if (!address || !file) throw new Error('The server starts this. Run: triwire serve --node FILE');
delete process.env.TRIWIRE_WORKER;
delete process.env.TRIWIRE_AGENT;
const agent = await load(file);
/** @type {any} */
// @ts-expect-error: only an agent that is traced has it.
const openTelemetry = await import('@opentelemetry/api').catch(() => undefined);

const [port, secret] = address.split(' ');
const socket = connect({ host: '127.0.0.1', port: Number(port), noDelay: true }).setEncoding('utf8');
socket.write(`${secret}${JSON.stringify(agent.hello)}\n`);
const outgoing = new Outgoing(socket);
/** @type {Map<number, Scope>} */
const open = new Map();

/** @param {number} number @param {(scope: Scope) => unknown} work @param {Scope} [owner] */
async function begin(number, work, owner) {
  const scope = new Scope(outgoing, number, owner);
  open.set(number, scope);
  await scope.run(() => work(scope));
  open.delete(number);
}

/** Makes OpenTelemetry's spans children of the turn's. @param {Record<string, string>} headers @param {() => unknown} work */
function traced(headers, work) {
  if (!openTelemetry || !headers.traceparent) return work();
  const { context, propagation } = openTelemetry;
  return context.with(propagation.extract(context.active(), headers), work);
}

/** Gives whether the agent must act on this frame before it gets the next. @param {[number, any]} line */
function take([number, frame]) {
  if (frame.reply) return open.get(number)?.takeReply(frame.reply[0], frame.reply[1]);
  if (frame.run) {
    begin(number, (scope) => traced(frame.run.headers, () => agent.run(scope, frame.run)));
  } else if (frame.cleanUp) {
    begin(number, (scope) => agent.cleanUp(scope, frame.cleanUp));
  } else if (frame.attempt) {
    // A step that is unknown has been abandoned, and the server is about to hear of that.
    const step = steps.get(frame.attempt.request);
    if (step) begin(number, (scope) => step.begin(scope, frame.attempt.key), step.owner);
  } else {
    if ('stop' in frame) open.get(number)?.stop();
    else open.get(number)?.close();
    open.delete(number);
  }
  return false;
}

// The server replaces a worker whose event loop is stuck.
setInterval(() => {
  outgoing.send(0, 'alive');
  for (const scope of open.values()) scope.beat();
}, 1000);
// A service manager signals every process at once, and turns must go on while the server drains.
process.on('SIGTERM', () => {});
socket.on('error', () => process.exit(1));

// Not `readline`, which also ends a line at the Unicode separators that JSON leaves as they are.
let unfinished = '';
for await (const chunk of socket) {
  const lines = chunk.split('\n');
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop();
  // A replay gets its replies all at once, and a race between them must end as it first did.
  for (const line of lines) if (take(JSON.parse(line))) await setImmediate();
}
process.exit();
