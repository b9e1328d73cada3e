// Asking the back end, which answers with one JSON object to a line.

import { parse } from './json.js';

/**
 * Yields each line of the answer, and throws the one that is an error.
 * @param {'card' | 'catalog' | 'call' | 'markdown' | 'form' | 'feed'} path
 * @param {object} ask
 * @param {Credentials} [credentials]
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Line>}
 */
export async function* post(path, ask, credentials, signal) {
  const sent = new Headers(credentials?.headers);
  const body = JSON.stringify({ ...ask, credentials: credentials && { ...credentials, headers: [...sent.keys()] } });
  sent.set('content-type', 'application/json');
  sent.set('inspector-key', location.hash.slice(1) || 'none');
  const url = new URL(`../api/${path}${location.search}`, import.meta.url);
  const response = await fetch(url, { method: 'POST', headers: sent, body, signal }).catch((cause) => {
    throw signal?.aborted ? cause : networkError('does not answer', true);
  });
  if (!response.body || !response.headers.get('content-type')?.startsWith('application/json')) {
    throw networkError(`answered ${response.status}`, response.status < 500);
  }
  for await (const text of lines(response.body, signal)) {
    signal?.throwIfAborted();
    /** @type {Line} */
    const line = parse(text);
    if (line.error) throw Object.assign(new Error(), line.error);
    yield line;
  }
}

/** @param {unknown} error */
export const wasAborted = (error) => error instanceof Error && error.name === 'AbortError';

/** What is kept of an error. @param {unknown} error @returns {Failure} */
export function failureOf(error) {
  const { name, message, unsent } = /** @type {Failure} */ (error);
  return { name, message, unsent };
}

/** @param {string} what @param {boolean} unsent */
const networkError = (what, unsent) =>
  Object.assign(new Error(`the server of this page ${what}`), { name: 'NetworkError', unsent });

/** @param {ReadableStream} body @param {AbortSignal} [signal] */
async function* lines(body, signal) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const pieces = read.value.split('\n');
      pieces[0] = rest + pieces[0];
      rest = pieces.pop() ?? '';
      yield* pieces.filter(Boolean);
    }
  } catch {
    throw signal?.aborted ? signal.reason : networkError('stopped in the middle of its answer', false);
  } finally {
    // A reader that leaves early must end the call. A stream that has failed refuses this.
    reader.cancel().catch(() => {});
  }
  if (rest) yield rest;
}
