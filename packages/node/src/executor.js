// An `AgentExecutor` of @a2a-js/sdk, 1.x or 0.3, as its own server would call it.

import * as types from '@a2a-js/sdk';
import * as server from '@a2a-js/sdk/server';
import { Failure, TurnError } from './errors.js';
import { turns } from './turn.js';

/** @import { Json } from '../index.js' */
/** @import { Scope } from './scope.js' */
/** @import { Turn } from './turn.js' */

export const IS_V03 = !('AgentEvent' in server);

/** The SDK's codec for each kind of event. @type {Record<string, any>} */
const CODECS = {
  task: types.Task,
  message: types.Message,
  statusUpdate: types.TaskStatusUpdateEvent,
  artifactUpdate: types.TaskArtifactUpdateEvent,
};

/** @param {any} card */
export const cardToJson = (card) => (IS_V03 ? card : types.AgentCard.toJSON(card));

/** @param {any} event */
const toFrame = (event) =>
  IS_V03 ? { eventV03: event } : { event: { [event.kind]: CODECS[event.kind].toJSON(event.data) } };

/** @param {Turn} turn @param {Json} start */
function requestContext(turn, start) {
  const { taskId, contextId, caller, tenant, extensions } = turn;
  const user = { isAuthenticated: Boolean(caller), userName: caller?.name ?? '', claims: caller?.claims ?? {} };
  const given = start.v03 ?? start;
  const request = { ...given.request, message: { ...given.request.message, taskId, contextId } };
  if (IS_V03) {
    const { RequestContext, ServerCallContext } = /** @type {any} */ (server);
    const call = new ServerCallContext(extensions, user);
    return new RequestContext(request.message, taskId, contextId, given.task ?? undefined, given.referencedTasks, call);
  }
  const state = new Map([['headers', turn.headers]]);
  const settings = {
    requestedExtensions: extensions,
    user,
    tenant: tenant || undefined,
    requestedVersion: '1.0',
    state,
  };
  return new server.RequestContext(
    types.SendMessageRequest.fromJSON(request),
    taskId,
    contextId,
    new server.ServerCallContext(settings),
    given.task ? types.Task.fromJSON(given.task) : undefined,
    given.referencedTasks.map(types.Task.fromJSON),
  );
}

/** The SDK's own bus, whose events go to the server and then to any listeners. */
class Bus extends server.DefaultExecutionEventBus {
  hasEvent = false;
  #scope;

  /** @param {Scope} scope */
  constructor(scope) {
    super();
    this.#scope = scope;
  }

  /** @param {any} event */
  publish(event) {
    this.hasEvent = true;
    this.#scope.here().publish(toFrame(event));
    super.publish(event);
  }
}

/** @param {server.AgentExecutor} executor @param {Scope} scope @param {Turn} turn @param {Json} start */
export async function execute(executor, scope, turn, start) {
  const context = requestContext(turn, start);
  turns.set(context, turn);
  const bus = new Bus(scope);
  try {
    await executor.execute(context, bus);
  } catch (error) {
    // The SDK's errors are meant for the caller.
    throw error instanceof (await refusals) ? new Failure(/** @type {Error} */ (error).message) : error;
  }
  if (!bus.hasEvent) throw new TurnError('the executor returned without an event');
}

/** @type {Promise<any>} */
const refusals = IS_V03
  ? Promise.resolve(Reflect.get(server, 'A2AError'))
  : import('@a2a-js/sdk/errors').then((errors) => errors.A2AError);

/** The task is canceled already, so its events go nowhere. @param {server.AgentExecutor} executor @param {string} taskId */
export async function cancel(executor, taskId) {
  try {
    await executor.cancelTask(taskId, new server.DefaultExecutionEventBus());
  } catch (error) {
    // Many executors say so that they cannot cancel, which is worth no stack trace.
    throw new TurnError(`the executor's cancelTask threw ${error}`, { cause: error });
  }
}
