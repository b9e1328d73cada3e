// An executor for either generation of @a2a-js/sdk, for the tests of workers. executor.py does the same.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import * as types from '@a2a-js/sdk';
import * as server from '@a2a-js/sdk/server';
import { turnOf } from 'triwire';

const { AgentEvent } = server;
const sdk = AgentEvent
  ? {
      card: types.AgentCard.fromJSON,
      state: (name) => types.TaskState[`TASK_STATE_${name.toUpperCase().replace('-', '_')}`],
      role: types.Role.ROLE_AGENT,
      text: (value) => ({ content: { $case: 'text', value } }),
      textOf: (part) => part.content.value,
      event: (kind, data) => AgentEvent[kind](data),
    }
  : {
      card: (card) => card,
      state: (name) => name,
      role: 'agent',
      text: (text) => ({ kind: 'text', text }),
      textOf: (part) => part.text,
      event: (kind, data) => ({ ...data, kind: kind.replace('Update', '-update') }),
    };

export const card = sdk.card({
  name: 'Executor',
  description: 'Was written for its own SDK.',
  version: '7',
  url: 'http://elsewhere.invalid/',
  supportedInterfaces: [{ url: 'http://elsewhere.invalid/' }],
  capabilities: { extensions: [{ uri: 'urn:example:tides' }] },
  defaultInputModes: ['text'],
  skills: [{ id: 'obey', name: 'Obey', description: 'Does as it is told.', tags: ['test'] }],
});

const say = (text) => ({ kind: 'message', messageId: randomUUID(), role: sdk.role, parts: [sdk.text(text)] });

export default class Executor {
  async execute(context, bus) {
    const { taskId, contextId, task, userMessage } = context;
    const publish = (kind, data) => bus.publish(sdk.event(kind, data));
    const update = (state, text, metadata) => {
      const status = { state: sdk.state(state), message: text && say(text) };
      publish('statusUpdate', { taskId, contextId, status, metadata });
    };
    const said = sdk.textOf(userMessage.parts[0]);
    if (said === 'reply') return publish('message', say('A plain reply.'));
    if (said === 'nothing') return;
    const status = { state: sdk.state('submitted') };
    publish('task', task ?? { id: taskId, contextId, status, history: [userMessage] });

    let { parts } = userMessage;
    if (task) {
      const pause = { [sdk.state('input-required')]: 'input', [sdk.state('auth-required')]: 'access' };
      parts = [sdk.text(`${said} after a pause for ${pause[task.status.state]}`)];
    } else if (said === 'ask') {
      return update('input-required', 'Which pier?');
    } else if (said === 'sign in') {
      return update('auth-required', 'Sign in first.');
    } else if (said === 'wait for access') {
      update('auth-required', 'Sign in first.');
      while (!existsSync('access')) await setTimeout(20);
    } else if (said === 'forever') {
      update('working', 'Working');
      await new Promise(() => {});
    } else if (said === 'who') {
      parts = [sdk.text(`${context.context.user.userName} ${context.context.requestedExtensions.join(' ')}`)];
    } else if (said === 'form') {
      parts = [sdk.text(await turnOf(context).ask('pier', 'Which pier?'))];
    }
    update('working', 'Echoing', { tide: 'high' });
    publish('artifactUpdate', { taskId, contextId, artifact: { artifactId: randomUUID(), name: 'echo', parts } });
    update('completed');
    bus.finished();
    if (said === 'linger') await setTimeout(600_000);
  }

  async cancelTask(taskId) {
    writeFileSync('effects', `canceled ${taskId}\n`);
  }
}
