// What all views share: the card, the chosen interface and the credentials, and the calls made with them.

import { failureOf, post, wasAborted } from './backend.js';
import { Call } from './traffic.js';

/** @typedef {{signal?: AbortSignal, onNote?: (note: Note) => void}} CallOptions */

/** What stays the same of an interface when a card lists it in another place. @param {AgentInterface} each */
const identityOf = ({ protocolBinding, protocolVersion, url, tenant }) =>
  JSON.stringify([protocolBinding, protocolVersion, url, tenant]);

class Session {
  /** The last card that came. It outlives a failed fetch, so that calls can be tried. @type {Card} */
  card = {};
  /** The verdict on the card, unless a fetch is under way or has failed. @type {Description | undefined} */
  description;
  /** Why the latest fetch failed, and its traffic. @type {{error: Failure, call: Call} | undefined} */
  failure;
  /** Who calls, once the back end has said. @type {Fingerprint | undefined} */
  caller;
  /** The identity of the chosen interface. */
  chosen = '';
  /** Pasted public keys to check the card's signature with. */
  publicKeys = '';
  /** Whether to ask for an extension, for those that the visitor has decided on. @type {Map<string, boolean>} */
  extensions = new Map();
  /** @type {Credentials} */
  #credentials = { headers: [], keys: {} };
  /** Ends each call of the present caller. */
  #calls = new AbortController();
  #cardFetch = new AbortController();
  /** @type {Record<'card' | 'caller', ((wasAnonymous: boolean) => void)[]>} */
  #listeners = { card: [], caller: [] };

  /**
   * `card` comes as a fetch begins and as it ends. `caller` comes when all that was seen so far must be forgotten.
   * @param {'card' | 'caller'} event
   * @param {(wasAnonymous: boolean) => void} listener
   */
  on(event, listener) {
    this.#listeners[event].push(listener);
  }

  /** The place of the chosen interface in the card, or -1. */
  get place() {
    return (this.card.supportedInterfaces ?? []).map(identityOf).indexOf(this.chosen);
  }

  /** @param {number} place */
  choose(place) {
    this.chosen = identityOf(this.card.supportedInterfaces?.[place] ?? {});
  }

  get hasCredentials() {
    return this.#credentials.headers.length + Object.keys(this.#credentials.keys).length > 0;
  }

  /** @param {{uri?: string, required?: boolean}} extension */
  asksFor({ uri = '', required = false }) {
    return this.extensions.get(uri) ?? required;
  }

  /** @param {Credentials} credentials */
  useCredentials(credentials) {
    if (JSON.stringify(credentials) !== JSON.stringify(this.#credentials)) this.#forgetCaller(!this.hasCredentials);
    this.#credentials = credentials;
    this.fetchCard();
  }

  /** @param {boolean} wasAnonymous */
  #forgetCaller(wasAnonymous) {
    this.#calls.abort();
    this.#calls = new AbortController();
    this.caller = undefined;
    this.#listeners.caller.forEach((listener) => listener(wasAnonymous));
  }

  async fetchCard() {
    this.#cardFetch.abort();
    const { signal } = (this.#cardFetch = new AbortController());
    this.description = this.failure = undefined;
    this.#listeners.card.forEach((listener) => listener(false));
    const call = new Call('Agent card');
    const ask = { keys: this.publicKeys.trim() || undefined };
    try {
      let description;
      for await (const line of call.record(post('card', ask, this.#sentCredentials(), signal))) description = line.card;
      if (!description) throw new Error('the answer broke off');
      this.#takeCard(description);
    } catch (error) {
      if (wasAborted(error)) return;
      this.failure = { error: failureOf(error), call };
      // A card may differ from caller to caller, and this one has had none.
      if (!this.caller) this.card = {};
    }
    this.#listeners.card.forEach((listener) => listener(false));
  }

  /** @param {Description} description */
  #takeCard(description) {
    if (this.caller && this.caller.ambient !== description.caller.ambient) this.#forgetCaller(false);
    this.description = description;
    this.card = description.card;
    this.caller = description.caller;
    if (this.place < 0) this.choose(description.preferred ?? 0);
  }

  /**
   * @template {keyof Results} Method
   * @param {Method} method
   * @param {object} params
   * @param {CallOptions} [options]
   */
  async call(method, params, { signal, onNote } = {}) {
    let result;
    for await (const line of this.#lines({ method, params }, signal)) {
      if (line.warning || line.finding) onNote?.(line);
      result = line.result ?? result;
    }
    if (!result) throw new Error('the answer broke off');
    return /** @type {Results[Method]} */ (result);
  }

  /**
   * What is new in a task until its turn ends. The back end streams, polls and reconnects.
   * @param {'SendMessage' | 'SendStreamingMessage' | 'SubscribeToTask'} method
   * @param {object} params
   * @param {CallOptions} options
   */
  async *follow(method, params, { signal, onNote }) {
    for await (const line of this.#lines({ method, params, follow: true }, signal)) {
      if (line.change) yield line.change;
      else onNote?.(line);
    }
  }

  /** @param {{method: string, params: object, follow?: boolean}} ask @param {AbortSignal} [signal] */
  #lines(ask, signal) {
    const place = Math.max(this.place, 0);
    const call = new Call(ask.method, this.card.supportedInterfaces?.[place], ask.params);
    const either = AbortSignal.any(signal ? [this.#calls.signal, signal] : [this.#calls.signal]);
    return call.record(post('call', { interface: place, ...ask }, this.#sentCredentials(), either));
  }

  /** @returns {Credentials} */
  #sentCredentials() {
    const { headers, keys } = this.#credentials;
    const wanted = (this.card.capabilities?.extensions ?? []).filter((each) => this.asksFor(each));
    // A header cannot hold every character that a card may have in a URI.
    const uris = wanted.map(({ uri = '' }) => uri.replace(/[^ -~]+/gu, encodeURIComponent));
    return { headers: uris.length ? [...headers, ['a2a-extensions', uris.join(',')]] : headers, keys };
  }
}

export const session = new Session();
