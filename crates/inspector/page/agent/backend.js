// Asking the back end, which answers with one JSON object to a line.

import { parse } from './json.js';

/**
 * Yields each line of the answer, and throws the one that is an error.
 * @param {'card' | 'call'} path
 * @param {object} ask
 * @param {Credentials} credentials
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Line>}
 */
export async function* post(path, ask, { headers, keys }, signal) {
  const sent = new Headers(headers);
  const body = JSON.stringify({ ...ask, credentials: { headers: [...sent.keys()], keys } });
  sent.set('content-type', 'application/json');
  sent.set('inspector-key', location.hash.slice(1) || 'none');
  const url = new URL(`../api/${path}${location.search}`, import.meta.url);
  const response = await fetch(url, { method: 'POST', headers: sent, body, signal }).catch((cause) => {
    throw signal?.aborted ? cause : failure('NetworkError', 'the server of this page does not answer');
  });
  if (!response.body || !response.headers.get('content-type')?.startsWith('application/json')) {
    throw failure('NetworkError', `the server of this page answered ${response.status}`);
  }
  for await (const text of lines(response.body)) {
    /** @type {Line} */
    const line = parse(text);
    if (line.error) throw failure(line.error.name ?? 'Error', line.error.message);
    yield line;
  }
}

/** @param {string} name @param {string} message */
const failure = (name, message) => Object.assign(new Error(message), { name });

/** @param {NonNullable<Response['body']>} body */
async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const pieces = read.value.split('\n');
    pieces[0] = rest + pieces[0];
    rest = pieces.pop() ?? '';
    yield* pieces.filter(Boolean);
  }
  if (rest) yield rest;
}
