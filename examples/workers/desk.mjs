// An agent for an operator to practise on. Its bank is down until there is a file called `bank`.
//
// `pay` then fails, and `park` waits for an operator. `approve` waits for a signal, and any other text is echoed.

import { existsSync } from 'node:fs';

/** @param {import('triwire').Turn} turn */
export default async function desk(turn) {
  const [way] = turn.text.split(' ');
  if (way === 'approve') return turn.waitFor('approval', 86_400_000);
  if (way !== 'pay' && way !== 'park') return turn.text;
  await turn.step('reserve', () => 'reserved');
  const charge = () => {
    if (!existsSync('bank')) throw new Error(`the bank refused ${turn.text}`);
    return 'receipt';
  };
  return turn.step('charge', charge, { attempts: 2, backoff: [50, 50], orPark: way === 'park' });
}
