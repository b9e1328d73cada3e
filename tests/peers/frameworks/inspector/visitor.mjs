// A visitor of the inspector's page: `visitor.mjs URL`. For each line `{"lines", "streams"}` it has a new conversation,
// and prints what the page shows of the last reply. It ends with its input.

import { execFileSync } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { chromium } from 'playwright-core';

/** @typedef {import('playwright-core').Page} Page */
/** @typedef {import('playwright-core').Locator} Locator */

/** Gives the reply's element once the page takes another message. @param {Page} page @param {string} line */
async function say(page, line) {
  const reply = page.locator('.theirs').nth(await page.locator('.theirs').count());
  await page.getByLabel('Message', { exact: true }).fill(line);
  await page.locator('#send').click();
  await reply.waitFor();
  await page.locator('#send:enabled').waitFor();
  // The page redraws on a timer of 50 ms, which this one of the same page follows.
  await page.evaluate('new Promise((drawn) => setTimeout(drawn, 100))');
  await reply.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });
  return reply;
}

/** @param {Page} page @param {Locator} reply */
async function read(page, reply) {
  const [problem] = await reply.locator('.problem').allInnerTexts();
  if (problem) return { problem };
  const saved = [];
  for (const button of await reply.getByRole('button', { name: /^Save / }).all()) {
    const [download] = await Promise.all([page.waitForEvent('download'), button.click()]);
    saved.push([...(await readFile(await download.path()))]);
  }
  const links = await reply.locator('.file a').evaluateAll((all) => all.map((link) => link.getAttribute('href')));
  // Progress comes before the answer.
  const text = (await reply.locator('.markdown, .parts > .plain-text, pre').allInnerTexts()).at(-1) ?? '';
  const [state = 'completed'] = await reply.locator('.state .badge').allTextContents();
  return { text, saved, links, state };
}

/** @param {Page} page @param {{ lines: string[], streams: boolean }} conversation */
async function talk(page, { lines, streams }) {
  await page.goto(process.argv[2]);
  await page.locator('#welcome h2').waitFor();
  await page.locator('#stream').setChecked(streams);
  let reply;
  for (const line of lines) reply = await say(page, line);
  return read(page, reply);
}

const executablePath = execFileSync('sh', ['-c', 'command -v "${CHROMIUM:-chromium}"'], { encoding: 'utf8' }).trim();
const browser = await chromium.launch({ executablePath, args: ['--disable-quic'] });
for await (const line of createInterface(process.stdin)) {
  const page = await browser.newPage();
  const seen = await talk(page, JSON.parse(line)).catch((error) => ({ problem: error.message }));
  await page.close();
  console.log(JSON.stringify(seen));
}
await browser.close();
