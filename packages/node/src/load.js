// Loading the agent of a file, and saying what it is.

import { basename, extname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Agent } from './agent.js';
import { Part, Turn } from './turn.js';

/** @import { Json } from '../index.js' */
/** @import { Scope } from './scope.js' */

const PROTOCOL_VERSION = 1;

/** @param {any} value */
const isExecutor = (value) => typeof value?.execute === 'function';

/** @param {string} file */
export async function load(file) {
  const exported = await import(pathToFileURL(file).href);
  // TypeScript that was compiled to CommonJS has its exports one level down.
  const module = exported.default?.__esModule ? exported.default : exported;
  const about = { name: basename(file, extname(file)), description: 'An agent in JavaScript.' };
  const agent = module.default instanceof Agent ? module.default : new Agent(about).otherwise(module.default);
  const fallback = isExecutor(agent.fallback?.prototype) ? new agent.fallback() : agent.fallback;
  const sdk = isExecutor(fallback) ? await import('./executor.js') : undefined;
  if (!sdk && typeof fallback !== 'function' && !(fallback === undefined && agent.skills.size > 0)) {
    throw new TypeError(`the default export of ${file} is no executor, function or Agent`);
  }
  const card = module.card ?? module.agentCard;

  return {
    hello: {
      version: PROTOCOL_VERSION,
      card: card && sdk ? sdk.cardToJson(card) : (card ?? agent.card),
      skills: [...agent.skills.values()].map((skill) => skill.declaration),
      takesAnyMessage: fallback !== undefined,
      inbox: agent.inbox,
      v03: sdk?.IS_V03 ?? false,
    },

    /** @param {Scope} scope @param {Json} start */
    async run(scope, start) {
      const turn = new Turn(scope, start);
      if (sdk && !start.skill) return sdk.execute(fallback, scope, turn, start);
      const result = await (start.skill ? agent.skills.get(start.skill).run(turn, start.input) : fallback(turn));
      return result instanceof Part ? turn.artifact(result, 'result') : result;
    },

    /** @param {Scope} _scope @param {Json} start */
    cleanUp: (_scope, start) => sdk?.cancel(fallback, start.taskId),
  };
}
