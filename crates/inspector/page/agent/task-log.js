// What the page has seen of each task, folded from its events and snapshots.

import { appended } from './chunks.js';
import { session } from './session.js';

const ENDED = ['completed', 'failed', 'canceled', 'rejected'];
const PAUSED = ['input required', 'auth required'];
export const STATES = ['submitted', 'working', ...PAUSED, ...ENDED];

/** Such as `input required`. A state that the protocol lacks comes as a number. @param {TaskStatus} [status] */
export function stateOf(status) {
  const name = String(status?.state).replace('TASK_STATE_', '').replaceAll('_', ' ').toLowerCase();
  return STATES.includes(name) ? name : 'unknown state';
}

/** For a task that nobody follows. @param {TaskStatus} [status] */
export const lastSeen = (status) => (status ? `last seen ${stateOf(status)}` : 'unknown state');

/** What stays the same when a poll repeats a note, with other ids and times. @param {Note} note */
export const gistOf = (note) => note.finding?.rule ?? JSON.stringify(note).replace(/\d+/g, '');

/** @type {Map<string, TaskLog>} */
const logs = new Map();
session.on('caller', () => logs.clear());

export class TaskLog {
  contextId = '';
  /** @type {TaskStatus | undefined} */
  status;
  /** @type {Entry[]} */
  entries = [];
  /** Told of each new or changed entry. @type {Set<(entry: Entry) => void>} */
  watchers = new Set();
  /** Whether the chat is feeding it. A second stream would add each chunk twice. */
  isFed = false;
  /** Whether the page has lost touch with the task, which may since have moved on. */
  isStale = false;
  /** Whether the agent has said that it has no such task. */
  isGone = false;
  /** @type {Set<string>} */
  #notes = new Set();
  /** @type {Set<string | undefined>} */
  #messages = new Set();
  /** @type {Map<string | undefined, Entry & {kind: 'artifact'}>} */
  #artifacts = new Map();

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  /** The one log of this task. @param {string} id */
  static of(id) {
    return logs.get(id) ?? TaskLog.begin(id);
  }

  /** The log of a new task, whose id a careless agent may have used before. @param {string} id */
  static begin(id) {
    const log = new TaskLog(id);
    logs.set(id, log);
    return log;
  }

  /** The tasks that the page has seen, newest first. */
  static seen() {
    return [...logs.values()].reverse().map((log) => log.snapshot());
  }

  /** The task as far as the page knows it. @returns {Task} */
  snapshot() {
    const history = this.entries.flatMap((entry) => {
      if (entry.kind === 'status') return entry.status.message ?? [];
      return entry.kind === 'message' ? entry.message : [];
    });
    const artifacts = [...this.#artifacts.values()].map(({ artifact }) => artifact);
    return { id: this.id, contextId: this.contextId, status: this.status, history, artifacts };
  }

  /** Its state, as far as the page can vouch for that. */
  get state() {
    if (this.isGone) return 'not found';
    return this.isStale && !this.hasEnded ? lastSeen(this.status) : stateOf(this.status);
  }

  get hasEnded() {
    return this.isGone || ENDED.includes(stateOf(this.status));
  }

  get isPaused() {
    return !this.isGone && PAUSED.includes(stateOf(this.status));
  }

  get isRunning() {
    return !this.hasEnded && !this.isPaused;
  }

  /** @param {TaskEvent} event */
  apply({ task, message, append, statusUpdate, artifactUpdate }) {
    this.contextId ||= (task ?? message)?.contextId ?? '';
    if (task) this.#applySnapshot(task);
    if (message) this.#addPiece(message, append ?? false);
    if (statusUpdate?.status) this.#setStatus(statusUpdate.status);
    if (artifactUpdate?.artifact) this.#addChunk(artifactUpdate.artifact, artifactUpdate.append ?? false);
  }

  /** Adds a note, unless it is no news. Each poll would repeat a finding, and each try a break. @param {Note} note */
  note(note) {
    if (note.broken || note.resumed) {
      if (this.isStale === Boolean(note.broken)) return;
      this.isStale = !this.isStale;
      this.isGone = false;
    } else if (note.error) {
      this.isStale = true;
      this.isGone = note.error.name === 'TaskNotFoundError';
    } else {
      const text = gistOf(note);
      if (this.#notes.has(text)) return;
      this.#notes.add(text);
    }
    this.#add({ kind: 'note', note, at: new Date() });
  }

  /** @param {Task} task */
  #applySnapshot({ history = [], artifacts = [], status }) {
    for (const message of history) {
      const { messageId } = message;
      if (messageId !== status?.message?.messageId && !this.#messages.has(messageId)) this.#addMessage(message);
    }
    for (const artifact of artifacts) {
      const known = this.#artifacts.get(artifact.artifactId);
      if (!known) this.#add({ kind: 'artifact', artifact, chunks: 0 });
      else if (!areSame(known.artifact, artifact)) this.#tell(Object.assign(known, { artifact }));
    }
    if (status) this.#setStatus(status);
  }

  /** @param {Message} message @param {Date} [at] */
  #addMessage(message, at) {
    this.#messages.add(message.messageId);
    this.#add({ kind: 'message', message, at });
  }

  /** @param {Message} piece @param {boolean} append */
  #addPiece(piece, append) {
    const last = append && this.entries.findLast((entry) => entry.kind === 'message');
    if (!last) return this.#addMessage(piece, new Date());
    last.message.parts = appended(last.message.parts, piece.parts);
    this.#tell(last);
  }

  /** @param {TaskStatus} status */
  #setStatus(status) {
    const isSame = status.state === this.status?.state && status.message?.messageId === this.status?.message?.messageId;
    if (ENDED.includes(stateOf(this.status))) return;
    if (this.status && isSame && status.timestamp === this.status.timestamp) return;
    this.status = status;
    if (status.message) this.#messages.add(status.message.messageId);
    this.#add({ kind: 'status', status, at: new Date(status.timestamp ?? Date.now()) });
  }

  /** @param {Artifact} chunk @param {boolean} append */
  #addChunk(chunk, append) {
    const known = this.#artifacts.get(chunk.artifactId);
    const earlier = append ? known?.artifact : undefined;
    // A stream begins with what its task already has.
    if (known && !append && areSame(known.artifact, chunk)) return;
    const artifact = { ...earlier, ...chunk, parts: appended(earlier?.parts, chunk.parts) };
    if (known) this.#tell(Object.assign(known, { artifact, chunks: known.chunks + 1 }));
    else this.#add({ kind: 'artifact', artifact, chunks: 1, at: new Date() });
  }

  /** @param {Entry} entry */
  #add(entry) {
    if (entry.kind === 'artifact') this.#artifacts.set(entry.artifact.artifactId, entry);
    this.entries.push(entry);
    this.#tell(entry);
  }

  /** @param {Entry} entry */
  #tell(entry) {
    this.watchers.forEach((watch) => watch(entry));
  }
}

/** @param {Artifact} one @param {Artifact} other */
const areSame = (one, other) => JSON.stringify(one.parts) === JSON.stringify(other.parts);
