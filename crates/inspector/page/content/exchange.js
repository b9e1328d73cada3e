// The steps of a call: its requests and their replies.

import { asCurl, asGrpcurl } from '../agent/command.js';
import { indented, pretty } from '../agent/json.js';
import { h } from '../dom.js';
import { code, copyButton } from './widgets.js';

/** @typedef {import('../agent/traffic.js').Call} Call */

/** The bytes of a file would bury the rest. A copied command has them all. @param {string} text */
const body = (text) =>
  code(
    text.replace(
      /("(?:raw|bytes)": ")([^"]{100}[^"]*)/g,
      (_, name, all) => `${name}${all.slice(0, 32)}… (${all.length} characters)`,
    ),
  );

/** @param {HeaderList} headers */
const headerLines = (headers) =>
  h(
    'div',
    'headers',
    headers.map(([name, value]) => h('div', '', h('span', 'quiet', `${name}: `), value)),
  );

/** @param {Call['steps'][number]} step @param {Call} call */
export function drawStep(step, call) {
  switch (step.kind) {
    case 'request': {
      const title = h('div', 'row', h('span', 'caption gap', 'Request'), command(step, call));
      const content = call.isGrpc
        ? [h('p', 'quiet', step.body), body(pretty(call.params))]
        : step.body && body(indented(step.body));
      return h('div', '', title, h('p', 'opening', `${step.method} ${step.url}`), headerLines(step.headers), content);
    }
    case 'reply':
      return h(
        'div',
        '',
        h('div', 'caption', 'Reply'),
        h('p', 'opening', String(step.status)),
        headerLines(step.headers),
      );
    case 'trailers':
      return h('div', '', h('div', 'caption', 'Trailers'), headerLines(step.headers));
    case 'decoded':
      return body(pretty(step.value));
    case 'body':
      if (step.text.startsWith('data:')) return body(`data: ${indented(step.text.slice('data:'.length).trim())}`);
      return call.isGrpc || /^(id|event|retry|):/.test(step.text)
        ? h('p', 'quiet', step.text)
        : body(indented(step.text));
  }
}

/** @param {WireRequest} request @param {Call} call */
function command(request, { isGrpc, over, params }) {
  if (!isGrpc) return copyButton('Copy as curl', () => asCurl(request));
  // We know the message only as JSON of 1.0.
  const isCurrent = over?.protocolVersion?.startsWith('1.');
  return isCurrent && copyButton('Copy as grpcurl', () => asGrpcurl(request, { ...params, tenant: over?.tenant }));
}
