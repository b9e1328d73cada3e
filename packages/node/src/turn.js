// One turn of a task: its message, and the ways to report, wait and take steps. `index.d.ts` describes each.

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';

/** @import { Json, StepOptions, Turn as Declared, WaitOptions } from '../index.js' */

export class Part {
  /** @param {Json} fields */
  constructor(fields) {
    Object.assign(this, fields);
  }
}

/** The only key of a step's stored result, if that was a `Part`. */
const PART = 'triwire/part';

/** The turn of each executor's request context. @type {WeakMap<object, Turn>} */
export const turns = new WeakMap();

/** @param {object} context */
export function turnOf(context) {
  const turn = turns.get(context);
  if (!turn) throw new TypeError('this is not a request context of `triwire serve`');
  return turn;
}

/** @param {number} time */
const seconds = (time) => time / 1000;

/** @implements {Declared} */
export class Turn {
  #scope;

  /** @param {import('./scope.js').Scope} scope @param {Json} start */
  constructor(scope, start) {
    this.#scope = scope;
    this.taskId = start.taskId;
    this.contextId = start.contextId;
    this.message = start.request.message;
    this.metadata = start.request.metadata ?? {};
    this.referencedTasks = start.referencedTasks;
    this.caller = start.caller;
    this.tenant = start.tenant;
    this.extensions = start.extensions;
    this.headers = start.headers;
    this.isResumed = start.isResumed;
  }

  get text() {
    return this.message.parts.flatMap((/** @type {Json} */ part) => part.text ?? []).join('\n');
  }

  get signal() {
    return this.#scope.here().signal;
  }

  /** @param {string} text */
  progress(text) {
    const status = { state: 'TASK_STATE_WORKING', message: { parts: [{ text }] } };
    return this.#scope.here().report({ event: { statusUpdate: { status } } });
  }

  /** @param {unknown} content */
  artifact(content, name = '') {
    const inline = typeof content === 'string' ? { text: content } : { data: content };
    return this.#emit({ name, parts: [content instanceof Part ? content : inline] }, false, true);
  }

  /** @param {string} name @param {AsyncIterable<string> | Iterable<string>} pieces */
  async stream(name, pieces) {
    let hasBegun = false;
    for await (const text of pieces) {
      await this.#emit({ artifactId: name, name, parts: [{ text }] }, hasBegun, false);
      hasBegun = true;
    }
    await this.#emit({ artifactId: name, name, parts: [{ text: '' }] }, hasBegun, true);
  }

  /** @param {string} name @param {(key: string) => unknown} body @param {StepOptions} [options] */
  async step(name, body, { signal, backoff, timeout, ...policy } = {}) {
    const step = { ...policy, name, backoff: backoff?.map(seconds), timeout: timeout && seconds(timeout) };
    const attempt = async (/** @type {string} */ key) => {
      const result = await body(key);
      return result instanceof Part ? { [PART]: result } : result;
    };
    const result = await this.#scope.here().request({ step }, signal, attempt);
    return result?.[PART] && Object.keys(result).length === 1 ? new Part(result[PART]) : result;
  }

  /** @param {string} name @param {number} time @param {WaitOptions} [options] */
  sleep(name, time, { signal } = {}) {
    return this.#scope.here().request({ sleep: { name, seconds: seconds(time) } }, signal);
  }

  /** @param {string} name @param {number} time @param {WaitOptions} [options] */
  waitFor(name, time, { signal } = {}) {
    return this.#scope.here().request({ waitFor: { name, seconds: seconds(time) } }, signal);
  }

  /** @param {string} name @param {string} question @param {WaitOptions & { schema?: Json, person?: boolean }} [options] */
  ask(name, question, { schema, person = false, signal } = {}) {
    return this.#scope.here().request({ ask: { name, question, schema, person } }, signal);
  }

  /** @param {WaitOptions} [options] */
  nextMessage({ signal } = {}) {
    return this.#scope.here().request({ nextMessage: null }, signal);
  }

  /** @param {string} path @param {{ name?: string, mediaType?: string }} [options] @returns {Promise<any>} */
  async writeFile(path, { name = basename(path), mediaType } = {}) {
    return new Part(await this.#scope.here().request({ writeFile: { path: resolve(path), name, mediaType } }));
  }

  /** @param {Json} part @param {string} path */
  async saveFile(part, path) {
    await this.#scope.here().request({ saveFile: { part, path: resolve(path) } });
  }

  /** @param {Json} part */
  async readFile(part) {
    const directory = await mkdtemp(join(tmpdir(), 'triwire-'));
    try {
      await this.saveFile(part, join(directory, 'part'));
      return await readFile(join(directory, 'part'));
    } finally {
      await rm(directory, { recursive: true });
    }
  }

  /** @param {Json} artifact @param {boolean} append @param {boolean} lastChunk */
  #emit(artifact, append, lastChunk) {
    return this.#scope.here().report({ event: { artifactUpdate: { artifact, append, lastChunk } } });
  }
}
