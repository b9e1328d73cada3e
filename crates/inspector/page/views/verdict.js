// What is wrong with the card, and who signed it.

import { session } from '../agent/session.js';
import { badge, smallButton } from '../content/widgets.js';
import { h } from '../dom.js';

/** @typedef {import('../dom.js').Child} Child */

/** @param {Finding[]} findings */
export function checks(findings) {
  /** @param {Finding} finding @param {Child} mark */
  const line = ({ rule, section, detail }, mark) =>
    h('li', '', mark, h('span', '', rule, h('small', '', ` §${section}`), detail && h('p', 'quiet', detail)));
  const failed = findings.filter(({ verdict }) => verdict === 'failed');
  const rest = findings.filter(({ verdict }) => verdict !== 'failed');
  const passed = rest.filter(({ verdict }) => verdict === 'passed').length;
  const faults = failed.map((each) =>
    line(each, each.level === 'MUST' ? badge('error', 'bad') : badge('warning', 'warn')),
  );
  const others = rest.map((each) => line(each, badge(each.verdict, each.verdict === 'passed' ? 'good' : '')));
  return [
    failed.length ? h('ul', 'findings', faults) : h('p', '', badge('valid', 'good'), ' No faults found.'),
    h('details', '', h('summary', '', `${passed} of ${findings.length} checks passed`), h('ul', 'findings', others)),
  ];
}

/** @param {Description['signature']} signature */
export function signed({ state, detail }) {
  const [tone, text] = {
    absent: ['', 'The card is not signed.'],
    unchecked: ['warn', 'The card is signed, but no key is known to check that with.'],
    verified: ['good', detail ? `Signed by the key ${detail}.` : 'Signed by a trusted key.'],
    invalid: ['bad', `Not to be trusted: ${detail}.`],
    badKeys: ['bad', `Your keys cannot be read: ${detail}.`],
  }[state];
  const verdict = h('p', '', badge(state === 'badKeys' ? 'unchecked' : state, tone), ` ${text}`);
  if (state === 'absent') return [verdict];
  const keys = h('textarea', {
    className: 'code',
    rows: 3,
    value: session.publicKeys,
    ariaLabel: 'Public keys',
    placeholder: 'A JWKS, or a PEM public key',
  });
  const check = smallButton('Check', () => {
    session.publicKeys = keys.value;
    session.fetchCard();
  });
  const summary = h('summary', '', 'Check with your own keys');
  return [verdict, h('details', { open: Boolean(session.publicKeys) }, summary, keys, check)];
}
