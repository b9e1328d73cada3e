// Lines to the server. Those of one turn of the event loop leave in one write.

import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';

const MAX_LINE_BYTES = 64 << 20;
const BATCH_LENGTH = 16 << 10;
/** An executor's `publish` cannot wait, so one that outruns the server must be stopped. */
const MAX_UNSENT_LENGTH = 128 << 20;

export class Outgoing {
  #socket;
  #batch = '';
  /** @type {Promise<unknown> | undefined} */
  #drained;

  /** @param {import('node:net').Socket} socket */
  constructor(socket) {
    this.#socket = socket;
  }

  get isOverrun() {
    return this.#batch.length + this.#socket.writableLength > MAX_UNSENT_LENGTH;
  }

  /** @param {number} scope @param {unknown} frame */
  send(scope, frame) {
    const line = JSON.stringify([scope, frame]);
    // A character takes up to three bytes.
    if (line.length * 3 >= MAX_LINE_BYTES && Buffer.byteLength(line) >= MAX_LINE_BYTES) {
      throw new RangeError(`an event or a result can have at most ${MAX_LINE_BYTES} bytes; write a file`);
    }
    if (!this.#batch) setImmediate().then(() => this.#flush());
    this.#batch += `${line}\n`;
  }

  /** Waits while the server is behind. An agent that only ever reports must still let others run. */
  async makeRoom() {
    if (this.#batch.length >= BATCH_LENGTH) await setImmediate();
    if (!this.#socket.writableNeedDrain) return;
    await (this.#drained ??= once(this.#socket, 'drain'));
    this.#drained = undefined;
  }

  #flush() {
    this.#socket.write(this.#batch);
    this.#batch = '';
  }
}
