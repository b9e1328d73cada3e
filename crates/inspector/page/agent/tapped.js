// The exchanges that pass a tap, as calls for the wire view.

import { failureOf, post } from './backend.js';
import { Call } from './traffic.js';

const OUTCOMES = { complete: 'OK', callerLeft: 'Closed', brokeOff: 'Broke off', unreachable: 'No reply' };

/** The exchanges that are open, each with the failure that it has had. @type {Map<number, {call: Call, failure?: string}>} */
const open = new Map();

/** Follows the tap, if the inspector has one. @param {() => void} onFound */
export async function followTap(onFound) {
  let isFound = false;
  try {
    for await (const { tapped } of post('feed', {})) {
      if (!isFound) onFound();
      isFound = true;
      if (tapped?.missed) new Call(`${tapped.missed} steps were not kept`).end('Skipped');
      tapped?.records.forEach(take);
    }
  } catch (error) {
    // The failed fetch of the card says what is wrong with an inspector that never answered.
    if (isFound) new Call('The tap has stopped').end(failureOf(error).name);
  }
}

/** @param {Tapped} record */
function take(record) {
  // That is the card which the tap fetched for itself.
  if (record.exchange === 0) return;
  const exchange = open.get(record.exchange) ?? { call: new Call(`#${record.exchange}`) };
  if (!open.has(record.exchange) && record.time) exchange.call.began = new Date(record.time);
  open.set(record.exchange, exchange);
  const { call } = exchange;
  switch (record.kind) {
    case 'call':
      call.name = `#${record.exchange} ${record.operation}`;
      call.over = { protocolBinding: record.binding, protocolVersion: record.version };
      call.isGrpc = record.binding === 'GRPC';
      call.params = record.request;
      return;
    case 'card':
    case 'result':
    case 'event':
      if (call.isGrpc || record.card) call.add({ decoded: record[record.kind] });
      return;
    case 'error':
      exchange.failure = record.reason;
      return;
    case 'finding':
      return call.add({ finding: record });
    case 'end':
      open.delete(record.exchange);
      return call.end(exchange.failure ?? OUTCOMES[record.ending], record.milliseconds);
    case 'request':
      call.name = `#${record.exchange} ${record.method} ${new URL(record.url).pathname}`;
      break;
    case 'reply':
      if (record.status >= 400) exchange.failure = `HTTP ${record.status}`;
  }
  call.add({ wire: record });
}
