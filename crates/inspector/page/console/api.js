// Calling the operator's API.

let key = '';

/** @param {string} typed */
export function useKey(typed) {
  key = typed.trim();
}

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * A GET, or with a body a POST.
 * @param {string} path below /admin
 * @param {URLSearchParams | Record<string, string>} [query]
 * @param {object | string} [body] or its JSON
 * @returns {Promise<any>}
 */
export async function call(path, query = {}, body) {
  const url = new URL(`../../${path}`, import.meta.url);
  url.search = String(new URLSearchParams(query));
  const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
  if (body) headers.set('content-type', 'application/json');
  const json = typeof body === 'object' ? JSON.stringify(body) : body;
  const response = await fetch(url, { method: body ? 'POST' : 'GET', headers, body: json }).catch(() => {
    throw new Error('The server does not answer.');
  });
  const answer = await response.json().catch(() => undefined);
  if (response.ok && answer) return answer;
  throw new Refusal(answer?.error?.message ?? `The server answered ${response.status}.`, response.status);
}

/**
 * Yields each page of an answer that has several.
 * @param {string} path
 * @param {URLSearchParams} query it is changed
 * @param {object | string} [body]
 */
export async function* pages(path, query, body) {
  for (;;) {
    const page = await call(path, query, body);
    yield page;
    if (!page.nextPageToken) return;
    query.set('pageToken', page.nextPageToken);
  }
}

/** @param {string} id */
export const taskPath = (id) => `tasks/${encodeURIComponent(id)}`;
