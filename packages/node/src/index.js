export { Agent } from './agent.js';
export { Failure, Final, InDoubt, Rejection, Timeout, TurnError } from './errors.js';
export { Part, turnOf } from './turn.js';
