// One piece of work for the server: a turn, a clean-up, or an attempt at a step.

import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { Final, fromFrame, toFrame, TurnError } from './errors.js';

/** So many seconds with an open request and nothing else mean that it only waits. */
const QUIET_BEATS = 2;

/** @type {AsyncLocalStorage<Scope>} */
const attempts = new AsyncLocalStorage();
/** By the id of the request that asked for each. @type {Map<number, { owner: Scope, begin: (attempt: Scope, key: string) => unknown }>} */
export const steps = new Map();
let lastRequest = 0;

export class Scope {
  #outgoing;
  #number;
  #owner;
  /** @type {Map<number, { resolve: (value: any) => void, reject: (error: unknown) => void }>} */
  #requests = new Map();
  #replies = 0;
  #quietBeats = 0;
  /** @type {AbortController | undefined} */
  #controller;
  #isStopped = false;
  #isOpen = true;

  /** @param {import('./outgoing.js').Outgoing} outgoing @param {number} number @param {Scope} [owner] */
  constructor(outgoing, number, owner) {
    this.#outgoing = outgoing;
    this.#number = number;
    this.#owner = owner;
  }

  /** Made on request, since few turns need one and it is not cheap. */
  get signal() {
    this.#controller ??= new AbortController();
    if (this.#isStopped) this.#controller.abort();
    return this.#controller.signal;
  }

  /** Does the work, and tells the server how it ended. @param {() => unknown} work */
  async run(work) {
    try {
      this.#endWith((await work()) ?? null);
    } catch (error) {
      if (this.#isOpen && !(error instanceof TurnError)) console.error(error);
      this.#send({ end: { error: toFrame(error) } });
    }
    this.close();
  }

  /** Its open requests never settle, so the code that awaits them does not go on. */
  close() {
    this.#isOpen = false;
    for (const number of this.#requests.keys()) steps.delete(number);
    this.#requests.clear();
  }

  stop() {
    this.close();
    this.#isStopped = true;
    this.#controller?.abort();
  }

  /** The attempt of this turn that the caller runs in, or else the turn. */
  here() {
    const attempt = attempts.getStore();
    return attempt && attempt.#owner === this ? attempt : this;
  }

  /** Reports without waiting for room. @param {unknown} frame */
  publish(frame) {
    if (this.#outgoing.isOverrun) throw new Final('the agent reports faster than the server can store');
    this.#send(frame);
  }

  /** @param {unknown} frame */
  async report(frame) {
    if (!this.#isOpen) throw new Final('the turn is over');
    this.#send(frame);
    await this.#outgoing.makeRoom();
  }

  /**
   * @param {unknown} request
   * @param {AbortSignal} [signal]
   * @param {(key: string) => unknown} [body] of a step
   * @returns {Promise<any>}
   */
  request(request, signal, body) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (!this.#isOpen) return;
      const number = ++lastRequest;
      this.#send({ request: [number, request] });
      this.#requests.set(number, { resolve, reject });
      if (body) {
        const begin = (/** @type {Scope} */ attempt, /** @type {string} */ key) => attempts.run(attempt, body, key);
        steps.set(number, { owner: this, begin: AsyncResource.bind(begin) });
      }
      signal?.addEventListener('abort', () => this.#abandon(number, signal.reason), { once: true });
    });
  }

  /** @param {number} number @param {{ value?: unknown, error?: { kind: string, message: string } }} ended */
  takeReply(number, { value, error }) {
    this.#replies += 1;
    this.#quietBeats = 0;
    if (error) this.#take(number)?.reject(fromFrame(error));
    else this.#take(number)?.resolve(value);
    return this.#requests.size > 0;
  }

  beat() {
    this.#quietBeats += 1;
    if (this.#requests.size > 0 && this.#quietBeats === QUIET_BEATS) {
      this.#outgoing.send(this.#number, { idle: this.#replies });
    }
  }

  /** @param {number} number @param {unknown} reason */
  #abandon(number, reason) {
    const request = this.#take(number);
    if (request) this.#send({ abandon: number });
    request?.reject(reason);
  }

  /** @param {number} number */
  #take(number) {
    const request = this.#requests.get(number);
    this.#requests.delete(number);
    steps.delete(number);
    return request;
  }

  /** @param {unknown} value */
  #endWith(value) {
    try {
      this.#send({ end: { value } });
    } catch (cause) {
      // Another attempt at a step would repeat its effect, and end the same way.
      throw new Final(`the result cannot be written as JSON: ${cause}`, { cause });
    }
  }

  /** @param {unknown} frame */
  #send(frame) {
    this.#quietBeats = 0;
    if (this.#isOpen) this.#outgoing.send(this.#number, frame);
  }
}
