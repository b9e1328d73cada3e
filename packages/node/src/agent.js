// An agent that is made of functions.

/** @import { SkillDeclaration, Turn } from '../index.js' */

export class Agent {
  /** @type {Map<string, { declaration: SkillDeclaration, run: (turn: Turn, input: any) => unknown }>} */
  skills = new Map();
  /** A function or an executor. @type {any} */
  fallback;

  /** @param {{ name: string, description: string, inbox?: boolean }} about */
  constructor({ name, description, inbox = false }) {
    this.card = { name, description };
    this.inbox = inbox;
  }

  /** @param {SkillDeclaration} declaration @param {(turn: Turn, input: any) => unknown} run */
  skill(declaration, run) {
    this.skills.set(declaration.id, { declaration, run });
    return this;
  }

  /** @param {unknown} agent */
  otherwise(agent) {
    this.fallback = agent;
    return this;
  }
}
