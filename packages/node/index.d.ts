// Agents for `triwire serve --node FILE`. An executor of @a2a-js/sdk needs none of this.

export type Json = Record<string, any>;

/** Somebody whom the server has authenticated. */
export interface Caller {
  realm: string;
  name: string;
  claims: Json;
}

export interface WaitOptions {
  /** Gives up the wait, as when it has lost a race. */
  signal?: AbortSignal;
}

export interface StepOptions extends WaitOptions {
  /** How often it is tried in all: 10 times. */
  attempts?: number;
  /** The first pause between attempts, and the longest. */
  backoff?: [number, number];
  /** How long one attempt may take. */
  timeout?: number;
  uninterruptible?: boolean;
  atMostOnce?: boolean;
  orPark?: boolean;
}

/**
 * One turn of a task. Messages and tasks are A2A's JSON, and times are milliseconds.
 *
 * After a wait or a crash the agent runs again from the top, and each step that has finished gives its stored result.
 * So effects go in steps, and while a wait is open so does anything slow. Names must be unique in the task.
 */
export interface Turn {
  readonly taskId: string;
  readonly contextId: string;
  readonly message: Json;
  /** The message's text parts, one to a line. */
  readonly text: string;
  /** The request's own, which is not the message's. */
  readonly metadata: Json;
  readonly referencedTasks: Json[];
  readonly caller: Caller | null;
  readonly tenant: string;
  /** Those that the card declares and the caller asked for. */
  readonly extensions: string[];
  /** The request's. A run that is resumed has none but those of its trace. */
  readonly headers: Record<string, string>;
  readonly isResumed: boolean;
  /** Is aborted when this run is no longer needed. In a step, it is that of the attempt. */
  readonly signal: AbortSignal;

  /** Says how the work is going. */
  progress(text: string): Promise<void>;
  /** Adds a result: text, a `Part`, or data. */
  artifact(content: unknown, name?: string): Promise<void>;
  /** Streams text into the artifact of this name, each piece as it comes. */
  stream(name: string, pieces: AsyncIterable<string> | Iterable<string>): Promise<void>;
  /** Does something whose result is stored as JSON. `body` gets an idempotency key. */
  step<T>(name: string, body: (key: string) => T | Promise<T>, options?: StepOptions): Promise<T>;
  /** Waits this long, counted from when the task first came here. A task that only waits holds no memory. */
  sleep(name: string, time: number, options?: WaitOptions): Promise<void>;
  /** Gives the value of the signal with this name, or throws `Timeout`. */
  waitFor<T = unknown>(name: string, time: number, options?: WaitOptions): Promise<T>;
  /** Pauses the task until the caller's answer fits the JSON Schema. Without one, any text does. */
  ask<T = string>(
    name: string,
    question: string,
    options?: WaitOptions & { schema?: Json; person?: boolean },
  ): Promise<T>;
  /** Waits for a further message to the working task. It needs an `Agent` with `inbox`. */
  nextMessage(options?: WaitOptions): Promise<Json>;
  /** Stores a copy of this file, and gives the part that stands for it. */
  writeFile(path: string, options?: { name?: string; mediaType?: string }): Promise<Part>;
  /** Writes a part's content to a file, whether it came inline or as this server's link. */
  saveFile(part: Json, path: string): Promise<void>;
  /** The same, into memory. */
  readFile(part: Json): Promise<Uint8Array>;
}

/** The turn behind an executor's `RequestContext`, for steps, waits, forms and files. */
export function turnOf(context: object): Turn;

/** A part as A2A's JSON has it, such as `new Part({ url, mediaType })`. Any other object is data. */
export class Part {
  constructor(fields: Json);
  [field: string]: unknown;
}

export interface SkillDeclaration {
  id: string;
  name?: string;
  description: string;
  /** A JSON Schema. The function gets only input that fits. */
  input: Json;
  output?: Json;
  /** What a caller must have been granted. */
  scopes?: string[];
  examples?: unknown[];
}

/** Typed skills, and perhaps something for the messages that fit none of them. */
export class Agent {
  /** With `inbox`, a working task takes further messages, for `Turn.nextMessage`. */
  constructor(about: { name: string; description: string; inbox?: boolean });
  skill<Input = any>(declaration: SkillDeclaration, run: (turn: Turn, input: Input) => unknown): this;
  /** Gives this function or executor each message that is for no skill. */
  otherwise(agent: ((turn: Turn) => unknown) | object): this;
}

/** A step has failed for good, or a wait could not be made. The caller is told only that the agent failed. */
export class TurnError extends Error {}
/** No signal came in time, or a step's last attempt ran out of time. */
export class Timeout extends TurnError {}
/** An at-most-once step was cut short, so it may or may not have had its effect. */
export class InDoubt extends TurnError {}
/** A step is not tried again after this. */
export class Final extends TurnError {}
/** Fails the task with a text that the caller may read. A step is not tried again after it. */
export class Failure extends TurnError {}
/** Rejects the task with this reason. Throw it outside any step. */
export class Rejection extends Failure {}
