// The client of the official JavaScript SDK 0.3, behind a relay.
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from 'a2a-0.3/client';
import { GrpcTransportFactory } from 'a2a-0.3/client/grpc';
import { ERROR_CODES } from './errors-0.3.mjs';
import { relay } from './plumbing.mjs';

const transports = [new JsonRpcTransportFactory(), new RestTransportFactory(), new GrpcTransportFactory()];

await relay(
  (agent, binding) =>
    new ClientFactory({ transports: transports.filter((each) => each.protocolName === binding) }).createFromUrl(agent),
  {
    'message/send': (client, params, options) => client.sendMessage(params, options),
    'message/stream': (client, params, options) => client.sendMessageStream(params, options),
    'tasks/get': (client, params, options) => client.getTask(params, options),
    'tasks/cancel': (client, params, options) => client.cancelTask(params, options),
    'tasks/resubscribe': (client, params, options) => client.resubscribeTask(params, options),
    'tasks/pushNotificationConfig/set': (client, params, options) => client.setTaskPushNotificationConfig(params, options),
    'tasks/pushNotificationConfig/get': (client, params, options) => client.getTaskPushNotificationConfig(params, options),
    'tasks/pushNotificationConfig/list': (client, params, options) => client.listTaskPushNotificationConfig(params, options),
    'tasks/pushNotificationConfig/delete': (client, params, options) =>
      client.deleteTaskPushNotificationConfig(params, options),
    'agent/getAuthenticatedExtendedCard': (client, _, options) => client.getAgentCard(options),
  },
  (error) => ERROR_CODES[error.name] ?? Reflect.get(error, 'errorResponse')?.error.code,
);
