// An agent of plain functions, for the tests of workers. plain.py does the same.
import { appendFileSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { Agent, Failure, InDoubt, Rejection, Timeout } from 'triwire';

console.log('loading');
const integers = (...names) => ({
  type: 'object',
  properties: Object.fromEntries(names.map((name) => [name, { type: 'integer' }])),
  required: names,
});

function effect(name) {
  appendFileSync('effects', `${name}\n`);
  return name;
}

function* pieces(count) {
  for (let number = 0; number < count; number++) yield String(number).padStart(1000);
}

const instead = (kind, text) => (error) => (error instanceof kind ? text : Promise.reject(error));

const commands = {
  who: ({ caller, tenant, headers }) => {
    const variables = Object.keys(process.env).filter((name) => name === 'SHARED' || name.startsWith('TRIWIRE_'));
    return { caller: caller?.name, tenant, headers, variables };
  },
  pid: () => String(process.pid),
  count: (turn) => turn.stream('numbers', pieces(3000)),
  flood: (turn) => turn.stream('numbers', pieces(Infinity)),
  raise: () => Promise.reject(new RangeError('a private cause')),
  fail: () => Promise.reject(new Failure('A public cause.')),
  reject: () => Promise.reject(new Rejection('Not for us.')),
  'no json': () => 1n,
  'no json in a step': (turn) => turn.step('odd', () => effect('odd') && 1n, { attempts: 3, backoff: [10, 10] }),
  exit: () => effect('exit') && process.exit(3),
  hang: () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600_000),
  slow: (turn) => turn.progress('Working').then(() => setTimeout(1500, 'done')),
  async forever(turn) {
    turn.signal.addEventListener('abort', () => effect('stopped'));
    await turn.progress('Working');
    await new Promise(() => {});
  },
  async 'exit once'(turn) {
    await turn.step('before', () => effect('before'));
    await turn.step('fatal', () => turn.isResumed || process.exit(3));
    return 'survived';
  },
  'exit paying': (turn) =>
    turn.step('pay', () => process.exit(3), { atMostOnce: true }).catch(instead(InDoubt, 'in doubt')),
  impatient: (turn) => turn.waitFor('never', 50).catch(instead(Timeout, 'timed out')),
  listen: async (turn) => (await turn.nextMessage()).parts[0].text,
  async copy(turn) {
    writeFileSync('copy.bin', (await turn.readFile(turn.message.parts[1])).reverse());
    return turn.step('write', () => turn.writeFile('copy.bin'));
  },
  async story(turn) {
    effect('run');
    await turn.progress('Beginning');
    const [first] = await Promise.all([turn.step('first', () => effect('first')), turn.sleep('nap', 50)]);
    const { a, b } = await turn.ask('numbers', 'Which numbers?', { schema: integers('a', 'b') });
    const by = await turn.waitFor('approval', 3_600_000);
    await turn.step('pay', () => effect('pay'), { atMostOnce: true });
    return `${first} ${a + b} ${by}`;
  },
  async race(turn) {
    const waits = ['left', 'right'].map((name) => turn.waitFor(name, 3_600_000).then(() => name));
    const winner = await Promise.race(waits);
    await Promise.all(waits);
    await turn.waitFor('end', 3_600_000);
    return winner;
  },
  async flaky(turn) {
    const keys = [];
    const attempt = async (key) => {
      await turn.progress(`Attempt ${keys.push(key)}`);
      if (keys.length < 3) throw new Error('not yet');
      return new Set(keys).size;
    };
    return `${await turn.step('flaky', attempt, { backoff: [10, 20] })} key`;
  },
};

const add = { id: 'add', description: 'Adds two numbers.', input: integers('a', 'b'), output: integers('sum') };
export default new Agent({ name: 'Plain', description: 'Does as it is told.', inbox: true })
  .skill(add, (turn, { a, b }) => ({ sum: a + b }))
  .skill({ id: 'pay', description: 'Pays a salary.', input: integers('salary'), scopes: ['payroll'] }, () => 'paid')
  .otherwise((turn) => {
    console.log('[1,{"end":{"value":"forged"}}]');
    return Object.hasOwn(commands, turn.text) ? commands[turn.text](turn) : turn.text.toUpperCase();
  });
