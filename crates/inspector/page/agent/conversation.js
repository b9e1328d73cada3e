// The conversation. It keeps its task while that is paused, and its context until a new one is asked for.

import { failureOf, wasAborted } from './backend.js';
import { checkOn, follow, isBreak } from './follow.js';
import { session } from './session.js';
import { lastSeen, TaskLog } from './task-log.js';
import { Turn } from './turn.js';

/**
 * @typedef {{contextId: string, turns: import('./turn.js').SavedTurn[], tasks: Task[], taskId?: string}} SavedConversation
 */

/** After one of these, the agent may have acted on the message all the same. */
const INCONCLUSIVE = ['NetworkError', 'UnreachableError', 'TimeoutError', 'InvalidAgentResponseError', 'InternalError'];

class Conversation {
  contextId = '';
  /** @type {Turn[]} */
  turns = [];
  /** The task of the latest message that arrived. @type {TaskLog | undefined} */
  task;
  /** Whether a message is on its way, or its task is being followed. */
  isBusy = false;
  /** Whether the visitor wants streams. */
  wantsStreams = true;
  /**
   * Told of each change, and of its turn and entry if it has them.
   * @type {Set<(turn?: Turn, entry?: Entry) => void>}
   */
  watchers = new Set();
  /** Where the news of `task` goes. @type {Turn | undefined} */
  #taskTurn;
  #work = new AbortController();

  get #streams() {
    return this.wantsStreams && Boolean(session.card.capabilities?.streaming);
  }

  /** Begins anew, in this context or in none. */
  clear(contextId = '') {
    this.leaveTask();
    this.contextId = contextId;
    this.turns = [];
    this.#tell();
  }

  /** Stops waiting and following. The next message then begins a new task. */
  leaveTask() {
    this.#work.abort();
    this.#setBusy(false);
    const latest = this.turns.at(-1);
    if (latest?.delivery === 'sending') latest.setDelivery('unconfirmed');
    if (this.task?.isRunning) this.#taskTurn?.setTask(this.task.id, lastSeen(this.task.status));
    this.#detach();
    this.#tell();
  }

  /**
   * Sends a message, as the answer to the task if that has paused.
   * @param {Part[]} parts
   * @param {() => void} [onUndelivered] called if the agent is not known to have taken it
   */
  async send(parts, onUndelivered) {
    const asker = this.task?.isPaused ? this.task : undefined;
    if (!asker) this.leaveTask();
    const signal = this.#beginWork();
    const message = { messageId: newId(), role: 'ROLE_USER', parts, contextId: this.contextId, taskId: asker?.id };
    const turn = this.#addTurn(parts, 'sending');
    const { turns } = this;
    try {
      const method = this.#streams ? 'SendStreamingMessage' : 'SendMessage';
      const onNote = (/** @type {Note} */ note) => this.#note(turn, note);
      for await (const change of session.follow(method, { message }, { signal, onNote })) {
        this.#receive(turn, message, change);
      }
      if (turn.delivery === 'sending') {
        turn.note({ warning: 'the reply has nothing in it' });
        turn.setDelivery('sent');
      }
    } catch (error) {
      // The draft of a conversation that was cleared may be another caller's.
      if (turn.delivery !== 'sent' && turns === this.turns) onUndelivered?.();
      if (wasAborted(error)) return;
      if (turn.delivery === 'sent') await this.#onCutOff(turn, failureOf(error), signal);
      else await this.#onUndelivered(turn, failureOf(error), signal);
    }
    if (!signal.aborted) this.#setBusy(false);
  }

  /** Finds out what has become of the task, and follows it until it ends or pauses. */
  async catchUp() {
    const signal = this.#beginWork();
    await this.#follow(signal);
    if (!signal.aborted) this.#setBusy(false);
  }

  /** Shows a task from elsewhere, and goes on with it. @param {TaskLog} log */
  continueTask(log) {
    this.clear(log.contextId);
    const latest = () => this.turns.at(-1) ?? this.#addTurn([], 'sent');
    for (const entry of log.entries) {
      if (entry.kind === 'message' && entry.message.role === 'ROLE_USER') {
        this.#addTurn(entry.message.parts ?? [], 'sent');
      } else if (entry.kind !== 'note') {
        latest().add(entry);
      }
    }
    this.#attach(log, latest());
    if (!log.hasEnded) this.catchUp();
  }

  /** @returns {SavedConversation} */
  save() {
    const ids = new Set(this.turns.map((turn) => turn.task?.id));
    const tasks = TaskLog.seen().filter(({ id }) => ids.has(id));
    return { contextId: this.contextId, turns: this.turns, tasks: tasks.reverse(), taskId: this.task?.id };
  }

  /** @param {SavedConversation} saved */
  restore({ contextId, turns, tasks, taskId }) {
    this.clear(contextId);
    for (const task of tasks) TaskLog.begin(task.id ?? '').apply({ task });
    for (const { parts, delivery, entries, task } of turns) {
      const turn = this.#addTurn(parts, delivery === 'sending' ? 'unconfirmed' : delivery);
      entries.forEach((entry) => turn.add(entry));
      if (task) turn.setTask(task.id, task.state);
    }
    const turn = taskId && this.turns.findLast(({ task }) => task?.id === taskId);
    if (!turn) return;
    this.#attach(TaskLog.of(taskId), turn);
    if (!this.task?.hasEnded) this.catchUp();
  }

  /** @param {Turn} turn @param {Message} sent @param {TaskEvent} change */
  #receive(turn, sent, change) {
    this.contextId = (change.task ?? change.message)?.contextId ?? this.contextId;
    if (turn.delivery === 'sending') {
      // Some agents begin a new task for the answer to a question.
      if (change.task?.id && change.task.id !== this.task?.id) this.#detach();
      turn.setDelivery('sent');
      this.task?.note({ resumed: true });
      if (this.task) this.#attach(this.task, turn, '').apply({ message: sent });
    }
    if (change.task?.id && !this.task) this.#attach(TaskLog.begin(change.task.id), turn, '');
    if (this.task) this.task.apply(change);
    else if (change.message) turn.addToReply(change.message, change.append ?? false);
  }

  /** @param {Turn} turn @param {Failure} error @param {AbortSignal} signal */
  async #onCutOff(turn, error, signal) {
    if (turn !== this.#taskTurn || !this.task || !isBreak(error)) return this.#note(turn, { error });
    this.task.note({ broken: error.message });
    await this.#follow(signal);
  }

  /** @param {Turn} turn @param {Failure} error @param {AbortSignal} signal */
  async #onUndelivered(turn, error, signal) {
    const isInDoubt = !error.unsent && INCONCLUSIVE.includes(error.name);
    turn.note({ error });
    turn.setDelivery(isInDoubt ? 'unconfirmed' : 'unsent');
    const asker = this.task;
    if (!asker || error.unsent) return;
    await checkOn(asker, signal);
    if (signal.aborted || asker.isPaused) return;
    const fate = asker.isGone
      ? 'The agent no longer has the task that asked'
      : `The task that asked is now ${asker.state}`;
    turn.note({ info: `${fate}, so the next message begins a new task.` });
    if (!asker.hasEnded) await this.#follow(signal);
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    if (this.task) await follow(this.task, { signal, streams: this.#streams, endsAtPause: true });
  }

  /**
   * A note goes by way of the task's log if the turn has one, so that the timeline has it too.
   * @param {Turn} turn
   * @param {Note} note
   */
  #note(turn, note) {
    if (this.task && turn === this.#taskTurn) this.task.note(note);
    // Until there is a task, an error or the reply tells how a break came out.
    else if (!note.broken && !note.resumed) turn.note(note);
  }

  /** @param {TaskLog} log @param {Turn} turn */
  #attach(log, turn, state = log.state) {
    this.task = log;
    this.#taskTurn = turn;
    log.isFed = this.isBusy;
    log.watchers.add(this.#onEntry);
    turn.setTask(log.id, state);
    return log;
  }

  #detach() {
    this.task?.watchers.delete(this.#onEntry);
    if (this.task) this.task.isFed = false;
    this.task = this.#taskTurn = undefined;
  }

  /** @param {Entry} entry */
  #onEntry = (entry) => {
    this.#taskTurn?.add(entry);
    if (!this.task?.status || (entry.kind !== 'status' && entry.kind !== 'note')) return;
    // The call may stay open for a moment after the turn's last status.
    if (entry.kind === 'status' && !this.task.isRunning) this.isBusy = false;
    this.#taskTurn?.setTask(this.task.id, this.task.state);
  };

  /** @param {Part[]} parts @param {Turn['delivery']} delivery */
  #addTurn(parts, delivery) {
    const turn = new Turn(parts, delivery, this.#tell);
    this.turns.push(turn);
    this.#tell(turn);
    return turn;
  }

  #beginWork() {
    this.#work.abort();
    this.#work = new AbortController();
    this.#setBusy(true);
    return this.#work.signal;
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    this.isBusy = isBusy;
    if (this.task) this.task.isFed = isBusy;
    if (this.task && !isBusy) this.#taskTurn?.setTask(this.task.id, this.task.state);
    this.#tell();
  }

  /** @type {(turn?: Turn, entry?: Entry) => void} */
  #tell = (turn, entry) => this.watchers.forEach((watch) => watch(turn, entry));
}

/** `randomUUID` is missing on a page that came by plain HTTP from another machine. */
const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, '0')).join('');

export const conversation = new Conversation();
session.on('caller', () => conversation.clear());
