// Keeping a task's log true, also across broken connections. Whatever goes wrong becomes a note in the log.

import { failureOf, wasAborted } from './backend.js';
import { session } from './session.js';

/** @typedef {import('./task-log.js').TaskLog} TaskLog */

const FIRST_PAUSE = 100;
const LONGEST_POLL_PAUSE = 1000;
const LONGEST_RETRY_PAUSE = 3000;
/** How long to try to get a broken connection back. */
const PATIENCE = 120_000;

/** The logs that a subscription is feeding. @type {WeakSet<TaskLog>} */
const subscribed = new WeakSet();

/** Whether an error says nothing about the task, and may pass. @param {Failure} failure */
export const isBreak = ({ name }) => ['NetworkError', 'UnreachableError', 'UnavailableError'].includes(name);

/** Gets the task once. @param {TaskLog} log @param {AbortSignal} [signal] */
export async function refresh(log, signal) {
  const task = await session.call('GetTask', { id: log.id }, { signal, onNote: (note) => log.note(note) });
  log.note({ resumed: true });
  log.apply({ task });
}

/**
 * Follows a task until it ends, or until it pauses if there is no stream or `endsAtPause` says so.
 * @param {TaskLog} log
 * @param {{signal: AbortSignal, streams: boolean, endsAtPause: boolean}} options
 */
export async function follow(log, { signal, streams, endsAtPause }) {
  let brokenSince = Date.now();
  for (let pause = FIRST_PAUSE; !signal.aborted; pause = Math.min(2 * pause, LONGEST_RETRY_PAUSE)) {
    let hasAnswered = false;
    try {
      await refresh(log, signal);
      hasAnswered = true;
      if (streams) await subscribe(log, signal, endsAtPause);
      return await poll(log, signal);
    } catch (error) {
      if (wasAborted(error)) return;
      const failure = failureOf(error);
      if (hasAnswered) brokenSince = Date.now();
      if (!isBreak(failure) || Date.now() - brokenSince > PATIENCE) return log.note({ error: failure });
      log.note({ broken: failure.message });
      await sleep(pause);
    }
  }
}

/** @param {TaskLog} log @param {AbortSignal} signal @param {boolean} endsAtPause */
async function subscribe(log, signal, endsAtPause) {
  const isOver = () => log.hasEnded || (endsAtPause && log.isPaused);
  if (isOver()) return;
  subscribed.add(log);
  try {
    const changes = session.follow('SubscribeToTask', { id: log.id }, { signal, onNote: (note) => log.note(note) });
    for await (const change of changes) {
      log.apply(change);
      if (endsAtPause && log.isPaused) return;
    }
  } catch (error) {
    if (wasAborted(error) || isBreak(failureOf(error))) throw error;
    // A task that has ended meanwhile refuses a subscription.
    await refresh(log, signal);
    if (!isOver()) throw error;
  } finally {
    subscribed.delete(log);
  }
}

/** @param {TaskLog} log @param {AbortSignal} signal */
async function poll(log, signal) {
  for (let pause = FIRST_PAUSE; log.isRunning; pause = Math.min(2 * pause, LONGEST_POLL_PAUSE)) {
    await sleep(pause);
    signal.throwIfAborted();
    await refresh(log, signal);
  }
}

/** @param {TaskLog} log */
export async function cancel(log) {
  const isFollowed = () => log.isFed || subscribed.has(log);
  try {
    const task = await session.call('CancelTask', { id: log.id }, { onNote: (note) => log.note(note) });
    // A stream may still be bringing chunks that the snapshot has too.
    log.apply(isFollowed() ? { statusUpdate: { status: task.status } } : { task });
  } catch (error) {
    if (wasAborted(error)) return;
    const { name, message } = failureOf(error);
    log.note({ warning: `the task was not canceled: ${name}: ${message}` });
    if (!isFollowed()) await checkOn(log);
  }
}

/**
 * After a refusal, finds out whether the task has moved on or vanished.
 * @param {TaskLog} log
 * @param {AbortSignal} [signal]
 */
export async function checkOn(log, signal) {
  try {
    await refresh(log, signal);
  } catch (error) {
    // Any other failure says nothing new about the task.
    if (failureOf(error).name === 'TaskNotFoundError') log.note({ error: failureOf(error) });
  }
}

/** @param {number} milliseconds */
const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));
