// The peer agent on the official JavaScript SDK 1.x.
import { AgentCard } from '@a2a-js/sdk';
import * as errors from '@a2a-js/sdk/errors';
import { DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from '@a2a-js/sdk/server/express';
import { A2AService, grpcService } from '@a2a-js/sdk/server/grpc';
import express from 'express';
import agent from './executor.mjs';
import { CARD, listen, TOKEN } from './plumbing.mjs';

class Handler extends DefaultRequestHandler {
  /** @type {DefaultRequestHandler['getTask']} */
  async getTask(params, context) {
    if (params.id.endsWith('Error')) throw new (Reflect.get(errors, params.id.replace('InvalidParams', 'RequestMalformed')))();
    return super.getTask(params, context);
  }
}

const { app, url, grpcServer, grpcAddress } = await listen();
const addresses = Object.entries({ JSONRPC: `${url}/`, 'HTTP+JSON': url, GRPC: grpcAddress });
const card = AgentCard.fromJSON({
  ...CARD,
  supportedInterfaces: addresses.map(([protocolBinding, url]) => ({ url, protocolBinding, protocolVersion: '1.0' })),
  capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
  ...(TOKEN && {
    securitySchemes: { token: { httpAuthSecurityScheme: { scheme: 'Bearer' } } },
    securityRequirements: [{ schemes: { token: {} } }],
  }),
});
const extended = async () => ({ ...card, name: 'Extended' });
const requestHandler = new Handler(card, new InMemoryTaskStore(), agent, undefined, undefined, undefined, extended);
const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };

grpcServer.addService(A2AService, grpcService(options));
app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
app.use(express.json({ limit: '8mb', type: ['application/json', 'application/a2a+json'] }));
app.post('/', jsonRpcHandler(options));
app.use(restHandler(options));
console.log(url);
