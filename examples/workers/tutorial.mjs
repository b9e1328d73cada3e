// An executor of @a2a-js/sdk, which knows nothing of Triwire: triwire serve --node tutorial.mjs
import { AgentCard, TaskArtifactUpdateEvent, TaskStatusUpdateEvent, Task } from '@a2a-js/sdk';
import { AgentEvent } from '@a2a-js/sdk/server';

export const card = AgentCard.fromJSON({ name: 'Harbour', description: 'Books ferries.', version: '1.0.0' });

async function complete(text, signal) {
  const reply = await fetch(`${process.env.MODEL_URL}/chat/completions`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', authorization: `Bearer ${process.env.OPENAI_API_KEY}` },
    body: JSON.stringify({ model: process.env.MODEL, messages: [{ role: 'user', content: text }] }),
    signal,
  });
  if (!reply.ok) throw new Error(`the model gave ${reply.status}`);
  return (await reply.json()).choices[0].message.content;
}

export default class HarbourExecutor {
  #running = new Map();

  async execute({ taskId, contextId, userMessage }, bus) {
    const ids = { taskId, contextId };
    const update = (state) => AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status: { state } }));
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } })));

    const controller = new AbortController();
    this.#running.set(taskId, controller);
    try {
      const text = await complete(userMessage.parts[0].content.value, controller.signal);
      const artifact = { artifactId: 'answer', parts: [{ text }] };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact, lastChunk: true })));
      bus.publish(update('TASK_STATE_COMPLETED'));
    } catch (error) {
      if (!controller.signal.aborted) throw error;
      bus.publish(update('TASK_STATE_CANCELED'));
    } finally {
      this.#running.delete(taskId);
      bus.finished();
    }
  }

  async cancelTask(taskId) {
    this.#running.get(taskId)?.abort();
  }
}
