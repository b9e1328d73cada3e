// The peer agent on the official JavaScript SDK 0.3.
import { randomUUID } from 'node:crypto';
import { A2AError, DefaultRequestHandler, InMemoryTaskStore } from 'a2a-0.3/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from 'a2a-0.3/server/express';
import { A2AService, grpcService } from 'a2a-0.3/server/grpc';
import { ERROR_CODES } from './errors-0.3.mjs';
import { CARD, listen, TOKEN, work } from './plumbing.mjs';

/** @import { AgentCard, Message, Part, TaskState } from 'a2a-0.3' */

/** @type {(text: string) => Message} */
const say = (text) => ({ kind: 'message', messageId: randomUUID(), role: 'agent', parts: [{ kind: 'text', text }] });

/** How to cancel each task that still can be. @type {Map<string, () => void>} */
const open = new Map();

/** @type {import('a2a-0.3/server').AgentExecutor} */
const agent = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const [abort, first] = [new AbortController(), userMessage.parts[0]];
    const text = !task && first?.kind === 'text' ? first.text : '';
    /** @param {TaskState} state @param {Message} [message] */
    const update = (state, message) =>
      bus.publish({ kind: 'status-update', taskId, contextId, status: { state, message }, final: state !== 'working' });
    /** @param {Part[]} parts */
    const artifact = (parts, append = false, lastChunk = true) =>
      bus.publish({ kind: 'artifact-update', taskId, contextId, artifact: { artifactId: 'out', parts }, append, lastChunk });

    if (text.startsWith('reply ')) return bus.publish(say(text.slice('reply '.length)));
    if (!task) bus.publish({ kind: 'task', id: taskId, contextId, status: { state: 'submitted' }, history: [userMessage] });
    if (text === 'ask') return update('input-required', say('What should I echo?'));
    update('working');
    open.set(taskId, () => abort.abort());
    const finished = await work(
      text,
      abort.signal,
      (text, append, last) => artifact([{ kind: 'text', text }], append, last),
      () => artifact(userMessage.parts),
    );
    open.delete(taskId);
    update(finished ? 'completed' : 'canceled');
  },

  async cancelTask(taskId) {
    open.get(taskId)?.();
  },
};

class Handler extends DefaultRequestHandler {
  /** @type {DefaultRequestHandler['getTask']} */
  async getTask(params, context) {
    const code = ERROR_CODES[params.id.replace('ExtendedAgent', 'AuthenticatedExtended')];
    if (code) throw new A2AError(code, 'Raised as asked');
    return super.getTask(params, context);
  }
}

const { app, url, grpcServer, grpcAddress } = await listen();
/** @type {AgentCard} */
const card = {
  ...CARD,
  protocolVersion: '0.3.0',
  url: `${url}/`,
  additionalInterfaces: [
    { url, transport: 'HTTP+JSON' },
    { url: grpcAddress, transport: 'GRPC' },
  ],
  capabilities: { streaming: true, pushNotifications: true },
  supportsAuthenticatedExtendedCard: true,
  ...(TOKEN && { securitySchemes: { token: { type: 'http', scheme: 'Bearer' } }, security: [{ token: [] }] }),
};
const extended = async () => ({ ...card, name: 'Extended' });
const requestHandler = new Handler(card, new InMemoryTaskStore(), agent, undefined, undefined, undefined, extended);
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };

grpcServer.addService(A2AService, grpcService(options));
app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
app.post('/', jsonRpcHandler(options));
app.use(restHandler(options));
console.log(url);
