// Errors, and how they cross to the server and back.

export class TurnError extends Error {}
export class Timeout extends TurnError {}
export class InDoubt extends TurnError {}
export class Final extends TurnError {}
export class Failure extends TurnError {}
export class Rejection extends Failure {}

/** Each class comes before its base. @type {Record<string, typeof TurnError>} */
const KINDS = { rejected: Rejection, public: Failure, final: Final, timeout: Timeout, inDoubt: InDoubt };

/** @param {unknown} error */
export function toFrame(error) {
  const kind = Object.keys(KINDS).find((kind) => error instanceof KINDS[kind]) ?? 'failed';
  const message = error instanceof TurnError ? error.message : String(error);
  return { kind, message: message.slice(0, 4096).toWellFormed() };
}

/** @param {{ kind: string, message: string }} frame */
export const fromFrame = ({ kind, message }) => new (KINDS[kind] ?? TurnError)(message);
