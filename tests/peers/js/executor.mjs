// What the peer agent on the official JavaScript SDK 1.x does.
import { randomUUID } from 'node:crypto';
import { Message, TaskState } from '@a2a-js/sdk';
import { AgentEvent } from '@a2a-js/sdk/server';
import { work } from './plumbing.mjs';

/** @typedef {{ taskId: string, contextId: string }} Ids */

/** @param {string} text */
const say = (text) => Message.fromJSON({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] });
/** @param {TaskState} state @param {Message} [message] */
const status = (state, message) => ({ state, message, timestamp: new Date().toISOString() });
/** @param {Ids} ids @param {TaskState} state @param {Message} [message] */
const update = (ids, state, message) => AgentEvent.statusUpdate({ ...ids, status: status(state, message), metadata: undefined });
/** @param {Ids} ids @param {import('@a2a-js/sdk').Part[]} parts */
const artifact = (ids, parts, append = false, lastChunk = true) =>
  AgentEvent.artifactUpdate({
    ...ids,
    artifact: { artifactId: 'out', name: '', description: '', parts, extensions: [], metadata: undefined },
    append,
    lastChunk,
    metadata: undefined,
  });

/** Tasks that can still be canceled. @type {Map<string, { ids: Ids, abort: AbortController }>} */
const open = new Map();

/** @type {import('@a2a-js/sdk/server').AgentExecutor} */
const agent = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const [ids, abort, first] = [{ taskId, contextId }, new AbortController(), userMessage.parts[0]?.content];
    const text = !task && first?.$case === 'text' ? first.value : '';
    if (text.startsWith('reply ')) return bus.publish(AgentEvent.message(say(text.slice('reply '.length))));
    const submitted = { id: taskId, contextId, status: status(TaskState.TASK_STATE_SUBMITTED), metadata: undefined };
    bus.publish(AgentEvent.task(task ?? { ...submitted, artifacts: [], history: [userMessage] }));
    open.set(taskId, { ids, abort });
    if (text === 'ask') return bus.publish(update(ids, TaskState.TASK_STATE_INPUT_REQUIRED, say('What should I echo?')));
    bus.publish(update(ids, TaskState.TASK_STATE_WORKING));
    const finished = await work(
      text,
      abort.signal,
      (value, append, last) => {
        const part = { content: { $case: /** @type {const} */ ('text'), value }, filename: '', mediaType: '', metadata: undefined };
        bus.publish(artifact(ids, [part], append, last));
      },
      () => bus.publish(artifact(ids, userMessage.parts)),
    );
    open.delete(taskId);
    if (finished) bus.publish(update(ids, TaskState.TASK_STATE_COMPLETED));
  },

  async cancelTask(taskId, bus) {
    const running = open.get(taskId);
    if (running) bus.publish(update(running.ids, TaskState.TASK_STATE_CANCELED));
    running?.abort.abort();
  },
};

export default agent;
