// The browser of a test file, and what a visitor does in it.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after } from 'node:test';
import { chromium } from 'playwright-core';

const { CHROMIUM = 'chromium', FIREFOX } = process.env;
const executablePath = execFileSync('sh', ['-c', 'command -v "$0"', FIREFOX || CHROMIUM], { encoding: 'utf8' }).trim();
// This channel drives a stock Firefox over WebDriver BiDi. Later Playwrights need a command that Firefox ESR lacks.
const browser = await (FIREFOX
  ? (await import('playwright-for-firefox')).firefox.launch({ executablePath, channel: 'moz-firefox' })
  : chromium.launch({ executablePath, args: ['--disable-quic'] }));
after(() => browser.close());

/** Firefox saves a file too, but its driver does not tell. */
export const REPORTS_DOWNLOADS = !FIREFOX;

export async function blankPage(t, options) {
  const context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
  t.after(() => context.close());
  context.setDefaultTimeout(60_000);
  return context.newPage();
}

const BACK_ENDS = /\/inspector\/api\/|\/admin\/(?!page\/)/;

/** Loads an inspector or the console. Its test fails if a script throws, or the browser has to enforce the content policy. */
export async function visit(t, url, options) {
  const page = await blankPage(t, options);
  const faults = [];
  // The browser logs each call of the back end that fails, which the page is there to handle.
  const isFault = (message) => message.type() === 'error' && !BACK_ENDS.test(message.location().url);
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => isFault(message) && faults.push(message.text()));
  t.after(() => assert.deepEqual(faults, []));
  await page.goto(url);
  return page;
}

const hasCard = (page) => page.locator('#card .columns').waitFor({ state: 'attached' });

/** Visits an inspector, and waits until it has the card. */
export async function open(t, url, options) {
  const page = await visit(t, url, options);
  await hasCard(page);
  return page;
}

export async function reload(page) {
  await page.reload();
  await hasCard(page);
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });

export const show = (page, name) => page.getByRole('tab', { name }).click();

/** Waits until an element has a badge with this text. */
export const reaches = (within, text) => within.locator('.badge').getByText(text, { exact: true }).last().waitFor();

export const composer = (page) => page.getByLabel('Message', { exact: true });

/** Waits until each text in an element has been formatted. */
export const formatted = (within) => within.locator('[aria-busy=true]').first().waitFor({ state: 'detached' });

/** Sends a message, and gives the answer's element, once its task is in this state. */
export async function say(page, text, state) {
  const earlier = await page.locator('.theirs').count();
  await composer(page).fill(text);
  await button(page, 'Send').click();
  const answer = page.locator('.theirs').nth(earlier);
  await (state ? reaches(answer, state) : answer.waitFor());
  return answer;
}

/** Types each value in the field with that label, and uses them. */
export async function useCredentials(page, values) {
  await button(page, /Credentials/).click();
  for (const [label, value] of Object.entries(values)) await page.getByLabel(label).fill(value);
  await button(page, 'Use').click();
  await hasCard(page);
}

/** Waits until the list has this many tasks. */
export const lists = (page, count) =>
  page.waitForFunction(
    (wanted) =>
      document.querySelectorAll('#task-list li').length === wanted && !document.querySelector('#task-count .waiting'),
    count,
  );

/** The numbers in the text that `stream N` gives. */
export const chunksIn = async (within) =>
  (await within.locator('.markdown').allTextContents())
    .join('')
    .match(/\d{16}/g)
    .map(Number);

/** Waits until the text that `stream N` gives has grown. */
export async function moreChunks(within) {
  await within.getByText('0'.repeat(16)).waitFor();
  await within.getByText(String((await chunksIn(within)).length + 4).padStart(16, '0')).waitFor();
}

/** Cancels the task of a `stream N`, and checks that each chunk so far shows once. */
export async function cancelStream(page, within) {
  await button(page, 'Cancel task').click();
  await reaches(within, 'canceled');
  const chunks = await chunksIn(within);
  assert.deepEqual(chunks, [...chunks.keys()]);
}

/** The text of the command that a call's button copies. */
export async function copied(page, call, label) {
  await button(call, label).first().click();
  await button(call, 'Copied').waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

/** Opens the latest call with this name in the wire view. */
export async function wireOf(page, name) {
  const call = page.locator('.call', { hasText: name }).first();
  await call.locator('summary').click();
  await call.getByText('Reply', { exact: true }).first().waitFor();
  return call;
}
