// One message of the caller's, and what came of it.

import { appended } from './chunks.js';
import { gistOf } from './task-log.js';

/**
 * `unconfirmed` if the agent neither took the message nor refused it.
 * @typedef {'sending' | 'sent' | 'unsent' | 'unconfirmed'} Delivery
 */
/** @typedef {Pick<Turn, 'parts' | 'delivery' | 'entries' | 'task'>} SavedTurn */

export class Turn {
  /** @type {Entry[]} */
  entries = [];
  /**
   * Its task, in the state that this turn last saw. That is empty until the agent names one.
   * @type {{id: string, state: string} | undefined}
   */
  task;
  /** Each of `entries`, by its key. @type {Map<Entry | string, Entry>} */
  #known = new Map();
  #onChange;

  /**
   * @param {Part[]} parts empty for a task that has no history
   * @param {Delivery} delivery
   * @param {(turn: Turn, entry?: Entry) => void} onChange
   */
  constructor(parts, delivery, onChange) {
    this.parts = parts;
    this.delivery = delivery;
    this.#onChange = onChange;
  }

  /** @param {Delivery} delivery */
  setDelivery(delivery) {
    this.delivery = delivery;
    this.#onChange(this);
  }

  /** @param {string} id @param {string} state */
  setTask(id, state) {
    this.task = { id, state };
    this.#onChange(this);
  }

  /** Adds or updates an entry, unless it shows nothing new. @param {Entry} entry */
  add(entry) {
    if (entry.kind === 'status' && !entry.status.message) return;
    if (entry.kind === 'message' && entry.message.role === 'ROLE_USER') return;
    const key = keyOf(entry);
    const known = this.#known.get(key);
    // A later turn may replace an artifact, so each turn has a copy.
    const own = Object.assign(known ?? {}, entry);
    if (!known) this.entries.push(own);
    this.#known.set(key, own);
    this.#onChange(this, own);
  }

  /** @param {Note} note */
  note(note) {
    this.add({ kind: 'note', note });
  }

  /** Adds to a reply that comes without a task. @param {Message} piece @param {boolean} append */
  addToReply({ parts }, append) {
    const last = append && this.entries.findLast((entry) => entry.kind === 'message');
    if (!last) return this.add({ kind: 'message', message: { parts } });
    last.message.parts = appended(last.message.parts, parts);
    this.#onChange(this, last);
  }
}

/** Entries with one key are one entry. @param {Entry} entry */
function keyOf(entry) {
  if (entry.kind === 'artifact') return `artifact ${entry.artifact.artifactId}`;
  const isRemark = entry.kind === 'note' && (entry.note.finding || entry.note.warning);
  return isRemark ? gistOf(entry.note) : entry;
}
