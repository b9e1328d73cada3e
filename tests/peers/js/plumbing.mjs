// What the JavaScript peers of both protocol versions share.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs, promisify } from 'node:util';
import grpc from '@grpc/grpc-js';
import express from 'express';

export const TOKEN = process.env.TOKEN;
export const CARD = {
  name: 'Peer',
  description: 'Echoes, streams, sleeps or asks, as the first words tell it.',
  version: '1.0.0',
  defaultInputModes: ['*/*'],
  defaultOutputModes: ['*/*'],
  skills: [{ id: 'echo', name: 'Echo', description: "Returns the message's parts.", tags: ['test'] }],
};

/**
 * Does what a text asks for, and says whether it got to the end.
 * @param {string} text
 * @param {AbortSignal} signal
 * @param {(text: string, append: boolean, last: boolean) => void} chunk
 * @param {() => void} echo
 */
export async function work(text, signal, chunk, echo) {
  const [, command, count, pause] = /^(stream|sleep) (\d+)(?: (\d+))?$/.exec(text) ?? [];
  /** @param {string} millis */
  const canceledWithin = (millis) => sleep(Number(millis), false, { signal }).catch(() => true);
  if (command !== 'stream') {
    if (command && (await canceledWithin(count))) return false;
    echo();
    return true;
  }
  for (let i = 0; i < Number(count); i++) {
    chunk(String(i).padStart(16, '0'), i > 0, i + 1 === Number(count));
    if (pause && (await canceledWithin(pause))) return false;
  }
  return true;
}

async function listenHttp(port = 0) {
  const app = express().disable('etag');
  const server = app.listen(port, '127.0.0.1');
  await once(server, 'listening');
  return { app, url: `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}` };
}

/** @type {grpc.ServerInterceptor} */
const grpcGuard = (_, call) =>
  new grpc.ServerInterceptingCall(call, {
    start: (next) =>
      next({
        onReceiveMetadata: (metadata, proceed) =>
          metadata.get('authorization')[0] === `Bearer ${TOKEN}`
            ? proceed(metadata)
            : call.sendStatus({ code: grpc.status.UNAUTHENTICATED, details: 'a token is needed' }),
      }),
  });

/** Opens the ports that the command line names. */
export async function listen() {
  const { values } = parseArgs({ options: { port: { type: 'string' }, 'grpc-port': { type: 'string' } } });
  const { app, url } = await listenHttp(Number(values.port ?? 0));
  if (TOKEN) {
    app.use((request, response, next) =>
      request.path.startsWith('/.well-known/') || request.get('authorization') === `Bearer ${TOKEN}`
        ? next()
        : response.status(401).set('WWW-Authenticate', 'Bearer').end(),
    );
  }
  const grpcServer = new grpc.Server({ interceptors: TOKEN ? [grpcGuard] : [] });
  const bind = promisify(grpcServer.bindAsync.bind(grpcServer));
  const grpcPort = await bind(`127.0.0.1:${values['grpc-port'] ?? 0}`, grpc.ServerCredentials.createInsecure());
  return { app, url, grpcServer, grpcAddress: `127.0.0.1:${grpcPort}` };
}

/**
 * @template Client
 * @param {(agent: string, binding: string) => Promise<Client>} connect
 * @param {Record<string, (client: Client, params: any, options: object) => Promise<unknown> | AsyncIterable<unknown>>} methods
 * @param {(error: Error) => number | undefined} codeOf
 */
export async function relay(connect, methods, codeOf) {
  const { app, url } = await listenHttp();
  app.post('/', express.json(), async ({ body: { id, method, params }, query, headers: { authorization } }, response) => {
    /** @param {object} outcome */
    const send = (outcome) => {
      const json = JSON.stringify({ jsonrpc: '2.0', id, ...outcome });
      response.write(response.get('content-type')?.includes('event-stream') ? `data: ${json}\n\n` : json);
    };
    try {
      const client = await connect(String(query.agent), String(query.binding));
      const outcome = methods[method](client, params, { serviceParameters: authorization ? { authorization } : {} });
      if (Symbol.asyncIterator in outcome) {
        response.type('text/event-stream');
        for await (const result of outcome) send({ result });
      } else {
        send({ result: (await outcome) ?? null });
      }
    } catch (thrown) {
      const error = /** @type {Error} */ (thrown);
      send({ error: { code: codeOf(error) ?? -32000, message: String(error) } });
    }
    response.end();
  });
  console.log(url);
}
