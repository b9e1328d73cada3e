// Having the back end parse Markdown. Texts that are asked for together go in one request.

import { post } from './backend.js';

/** Well within what the back end takes at once. */
const MOST_CHARACTERS = 250_000;

/** @type {{text: string, resolve(events?: MarkdownEvent[]): void}[]} */
const queue = [];
let isSending = false;

/**
 * Gives nothing if the back end cannot be asked.
 * @param {string} text
 * @returns {Promise<MarkdownEvent[] | undefined>}
 */
export function parseMarkdown(text) {
  if (!isSending) setTimeout(sendAll);
  isSending = true;
  return new Promise((resolve) => queue.push({ text, resolve }));
}

async function sendAll() {
  while (queue.length > 0) {
    let characters = 0;
    const overflow = queue.findIndex(({ text }) => (characters += text.length + 1) > MOST_CHARACTERS);
    const batch = queue.splice(0, overflow < 0 ? queue.length : Math.max(overflow, 1));
    const parsed = await ask(batch.map(({ text }) => text)).catch(() => undefined);
    batch.forEach(({ resolve }, place) => resolve(parsed?.[place]));
  }
  isSending = false;
}

/** @param {string[]} texts */
async function ask(texts) {
  let parsed;
  for await (const line of post('markdown', { texts })) parsed = line.markdown;
  return parsed;
}
