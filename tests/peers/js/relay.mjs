// The client of the official JavaScript SDK 1.x, behind a relay.
import * as a2a from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import { toJsonRpcError } from '@a2a-js/sdk/errors';
import { relay } from './plumbing.mjs';

const transports = [new JsonRpcTransportFactory(), new RestTransportFactory(), new GrpcTransportFactory()];

/** @param {AsyncIterable<a2a.StreamResponse>} events */
async function* written(events) {
  for await (const event of events) yield a2a.StreamResponse.toJSON(event);
}

await relay(
  (agent, binding) =>
    new ClientFactory({ transports: transports.filter((each) => each.protocolName === binding) }).createFromUrl(agent),
  {
    SendMessage: async (client, params, options) => {
      const result = await client.sendMessage(a2a.SendMessageRequest.fromJSON(params), options);
      return 'messageId' in result ? { message: a2a.Message.toJSON(result) } : { task: a2a.Task.toJSON(result) };
    },
    SendStreamingMessage: (client, params, options) =>
      written(client.sendMessageStream(a2a.SendMessageRequest.fromJSON(params), options)),
    SubscribeToTask: (client, params, options) =>
      written(client.resubscribeTask(a2a.SubscribeToTaskRequest.fromJSON(params), options)),
    GetTask: (client, params, options) => client.getTask(a2a.GetTaskRequest.fromJSON(params), options).then(a2a.Task.toJSON),
    ListTasks: (client, params, options) =>
      client.listTasks(a2a.ListTasksRequest.fromJSON(params), options).then(a2a.ListTasksResponse.toJSON),
    CancelTask: (client, params, options) =>
      client.cancelTask(a2a.CancelTaskRequest.fromJSON(params), options).then(a2a.Task.toJSON),
    CreateTaskPushNotificationConfig: (client, params, options) =>
      client
        .createTaskPushNotificationConfig(a2a.TaskPushNotificationConfig.fromJSON(params), options)
        .then(a2a.TaskPushNotificationConfig.toJSON),
    GetTaskPushNotificationConfig: (client, params, options) =>
      client
        .getTaskPushNotificationConfig(a2a.GetTaskPushNotificationConfigRequest.fromJSON(params), options)
        .then(a2a.TaskPushNotificationConfig.toJSON),
    ListTaskPushNotificationConfigs: (client, params, options) =>
      client
        .listTaskPushNotificationConfig(a2a.ListTaskPushNotificationConfigsRequest.fromJSON(params), options)
        .then(a2a.ListTaskPushNotificationConfigsResponse.toJSON),
    DeleteTaskPushNotificationConfig: (client, params, options) =>
      client.deleteTaskPushNotificationConfig(a2a.DeleteTaskPushNotificationConfigRequest.fromJSON(params), options),
    GetExtendedAgentCard: (client, _, options) => client.getAgentCard(options).then(a2a.AgentCard.toJSON),
  },
  (error) => [toJsonRpcError(error).code].find((code) => code !== -32603),
);
