// The record of each call, for the wire view.

import { failureOf, wasAborted } from './backend.js';

/** A long stream would otherwise fill the memory. */
const MOST_STEPS = 500;

/** @type {Set<(call: Call) => void>} */
export const watchers = new Set();

export class Call {
  began = new Date();
  /** @type {number | undefined} */
  milliseconds;
  /** `OK`, `Closed` or an error's name; empty while it runs. */
  outcome = '';
  /** The wire, and for gRPC each message as JSON. @type {(Wire | {kind: 'decoded', value: unknown})[]} */
  steps = [];
  leftOut = 0;
  /** The rules that the agent broke, each once. @type {Finding[]} */
  findings = [];

  /** @param {string} name @param {AgentInterface} [over] @param {object} [params] */
  constructor(name, over, params) {
    this.name = name;
    this.over = over;
    this.isGrpc = over?.protocolBinding?.toUpperCase() === 'GRPC';
    this.params = this.isGrpc ? params : undefined;
  }

  /**
   * Records a call of the page's own as its lines pass, and keeps the wire traffic to itself.
   * @param {AsyncGenerator<Line>} lines
   */
  async *record(lines) {
    let outcome = 'Closed';
    this.#changed();
    try {
      for await (const line of lines) {
        this.add(line);
        if (!line.wire && line.decoded === undefined) yield line;
      }
      outcome = 'OK';
    } catch (error) {
      if (!wasAborted(error)) outcome = failureOf(error).name;
      throw error;
    } finally {
      this.end(outcome);
    }
  }

  /** Records a step or a finding, whoever makes the call. @param {Line} line */
  add({ wire, decoded, finding }) {
    const step = decoded === undefined ? wire : /** @type {const} */ ({ kind: 'decoded', value: decoded });
    if (step && this.steps.length < MOST_STEPS) this.steps.push(step);
    else if (step) this.leftOut += 1;
    else if (finding && !this.findings.some(({ rule }) => rule === finding.rule)) this.findings.push(finding);
    else return;
    this.#changed();
  }

  /** @param {string} outcome @param {number} [milliseconds] */
  end(outcome, milliseconds = Date.now() - this.began.getTime()) {
    this.outcome = outcome;
    this.milliseconds = milliseconds;
    this.#changed();
  }

  #changed() {
    watchers.forEach((watch) => watch(this));
  }
}
