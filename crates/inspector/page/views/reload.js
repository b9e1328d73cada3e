// Bringing the page back as it was, after a reload.
//
// All is kept in the tab's `sessionStorage`, and credentials never are. The conversation and the draft are kept under
// their caller's fingerprint, and wait there until the same credentials are typed again.

import { conversation } from '../agent/conversation.js';
import { parse } from '../agent/json.js';
import { session } from '../agent/session.js';
import { currentDraft, restoreDraft } from './composer.js';

/** @typedef {{view: string, chosen: string, wantsStreams: boolean, theme?: string}} Settings */
/** @typedef {{caller: Fingerprint, draft: Draft, talk: ReturnType<typeof conversation.save>}} Work */

/** The query names a tenant. The number is that of the layout, which a newer page may not be able to read. */
const PREFIX = `triwire 1 ${location.pathname}${location.search}`;
/** A browser keeps about five million characters. */
const LONGEST_FILE = 500_000;

/** @param {(view: string) => void} open */
export function startReload(open) {
  /** @type {Settings | undefined} */
  const settings = read('settings');
  if (settings) {
    session.chosen = settings.chosen;
    conversation.wantsStreams = settings.wantsStreams;
    if (settings.theme) document.documentElement.dataset.theme = settings.theme;
    open(settings.view);
  }

  /** What the page before this one left, until its caller is back. @type {Work | undefined} */
  let left = read('work');
  session.on('card', () => {
    if (!left || !session.caller) return;
    const isSameCaller = left.caller.typed === session.caller.typed && left.caller.ambient === session.caller.ambient;
    // Right after a reload, a caller who typed credentials has yet to type them again.
    if (left.caller.typed && !session.hasCredentials) return;
    if (isSameCaller && conversation.turns.length === 0) conversation.restore(left.talk);
    if (isSameCaller) restoreDraft(left.draft);
    left = undefined;
    write('work', undefined);
  });
  session.on('caller', () => write('work', left));

  addEventListener('pagehide', () => {
    const { theme } = document.documentElement.dataset;
    const { view } = document.body.dataset;
    write('settings', { view, chosen: session.chosen, wantsStreams: conversation.wantsStreams, theme });
    saveWork();
  });
  // The browser may bring the page back alive, and its own state is then the newer one.
  addEventListener('pageshow', ({ persisted }) => persisted && write('work', left));
}

function saveWork() {
  const draft = currentDraft();
  const talk = conversation.save();
  const hasWork = talk.contextId || talk.turns.length > 0 || draft.text || draft.data || draft.files.length > 0;
  if (!session.caller || !hasWork) return;
  // What does not fit loses its older half.
  while (!write('work', { caller: session.caller, draft, talk }) && talk.turns.length > 0) {
    talk.turns = talk.turns.slice(Math.ceil(talk.turns.length / 2));
    talk.tasks = talk.tasks.filter(({ id }) => talk.turns.some(({ task }) => task?.id === id));
  }
}

/** A browser may have storage switched off. @param {string} name */
function read(name) {
  try {
    return parse(sessionStorage.getItem(`${PREFIX} ${name}`) ?? '');
  } catch {
    return undefined;
  }
}

/** Says whether it was kept. @param {string} name @param {object | undefined} value */
function write(name, value) {
  try {
    if (value) sessionStorage.setItem(`${PREFIX} ${name}`, JSON.stringify(value, withoutLargeFiles));
    else sessionStorage.removeItem(`${PREFIX} ${name}`);
    return true;
  } catch {
    return false;
  }
}

/** @param {string} _ @param {any} value */
function withoutLargeFiles(_, value) {
  const isLarge = typeof value?.raw === 'string' && value.raw.length > LONGEST_FILE;
  return isLarge ? { ...value, raw: undefined, isDropped: true } : value;
}
