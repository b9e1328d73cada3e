// The card, readable, with what is wrong with it and who signed it.

import { indented, pretty } from '../agent/json.js';
import { session } from '../agent/session.js';
import { badge, code, facts, link, problem } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';
import { describeScheme } from './credentials.js';

/** @typedef {import('../dom.js').Child} Child */
/** @typedef {(example: string) => void} Say */

const view = find('section', 'card');

/** @param {Say} say */
export function startCard(say) {
  session.onCard(() => draw(say));
}

/** @param {string} example @param {Say} say */
export const exampleButton = (example, say) =>
  h('button', { className: 'example', title: 'Send this', onclick: () => say(example) }, example);

/** @param {Say} say @param {Card} [extended] */
function draw(say, extended) {
  if (!session.description) return fill(view, h('p', 'empty', 'There is no card to show.'));
  const { findings, signature, received } = session.description;
  const card = extended ?? session.card;
  const trouble = h('div');
  const showExtended = () =>
    session.call('GetExtendedAgentCard', {}).then(
      (more) => draw(say, more),
      (error) => fill(trouble, problem(error)),
    );
  const offersMore = !extended && card.capabilities?.extendedAgentCard;
  const title = h(
    'div',
    'row',
    h('h2', '', card.name || 'No name'),
    card.version && badge(card.version, ''),
    extended && badge('extended card', 'busy'),
    h('span', 'gap'),
    offersMore && h('button', { className: 'small', onclick: showExtended }, 'Show the extended card'),
    h('button', { className: 'small', onclick: () => session.fetchCard() }, 'Fetch again'),
  );
  const json = extended || !received ? pretty(card) : indented(received);
  const main = [
    group(
      'Skills',
      h(
        'div',
        'skills',
        (card.skills ?? []).map((each) => skill(each, say)),
      ),
    ),
    group('Interfaces', interfaces(card)),
    h('details', '', h('summary', '', 'The card as JSON'), code(json)),
  ];
  const of = extended ? ' of the public card' : '';
  const side = [
    group(`Checks${of}`, checks(findings)),
    group(`Signature${of}`, signed(signature)),
    group('About', about(card)),
  ];
  const columns = h('div', 'columns', h('div', '', main), h('aside', '', side));
  fill(view, h('div', 'sheet', title, h('p', 'lead', card.description), trouble, columns));
}

/** @param {string} title @param {Child | Child[]} content */
const group = (title, content) => h('section', 'group', h('h3', '', title), content);

/** @param {Skill} skill @param {Say} say */
function skill({ id, name, description, tags = [], examples = [] }, say) {
  const title = h(
    'div',
    'row',
    h('h4', '', name || id),
    tags.map((tag) => h('small', '', `#${tag}`)),
  );
  const buttons = h(
    'div',
    'chips',
    examples.map((example) => exampleButton(example, say)),
  );
  return h('article', 'panel', title, h('p', 'quiet', description), buttons);
}

/** @param {Card} card */
function interfaces({ supportedInterfaces = [] }) {
  const rows = supportedInterfaces.map(({ protocolBinding, protocolVersion, url, tenant }) => {
    const place = h('td', 'id', url, tenant && ` (tenant ${tenant})`);
    return h('tr', '', h('td', '', protocolBinding), h('td', '', protocolVersion), place);
  });
  const head = h(
    'tr',
    '',
    ['Binding', 'Version', 'Address'].map((name) => h('th', '', name)),
  );
  return h('table', '', h('thead', '', head), h('tbody', '', rows));
}

/** @param {Finding[]} findings */
function checks(findings) {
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
function signed({ state, detail }) {
  const [tone, text] = {
    absent: ['', 'The card is not signed.'],
    unchecked: ['warn', 'The card is signed, but no key is known to check that with.'],
    verified: ['good', detail ? `Signed by the key ${detail}.` : 'Signed by a trusted key.'],
    invalid: ['bad', `Not to be trusted: ${detail}.`],
  }[state];
  const verdict = h('p', '', badge(state, tone), ` ${text}`);
  if (state === 'absent') return [verdict];
  const keys = h('textarea', {
    className: 'code',
    rows: 3,
    ariaLabel: 'Public keys',
    placeholder: 'A JWKS, or a PEM public key',
  });
  const check = h('button', { className: 'small', onclick: () => session.fetchCard(keys.value) }, 'Check');
  return [verdict, h('details', '', h('summary', '', 'Check with your own keys'), keys, check)];
}

/** @param {Card} card */
function about({
  provider,
  documentationUrl,
  capabilities = {},
  securitySchemes = {},
  securityRequirements = [],
  ...card
}) {
  /** @param {boolean} [truth] */
  const yes = (truth) => (truth ? 'Yes' : 'No');
  const ways = securityRequirements.map(({ schemes = {} }) => {
    const needs = Object.entries(schemes).map(([name, { list }]) => (list ? `${name} (${list.join(', ')})` : name));
    return needs.join(' and ') || 'nothing';
  });
  const extensions = (capabilities.extensions ?? []).map(({ uri, required, description }) =>
    h('p', '', h('span', 'id', uri), required && ' (required)', description && h('small', '', description)),
  );
  return facts([
    ['Provider', provider && link(provider.url ?? '', provider.organization || provider.url)],
    ['Manual', documentationUrl && link(documentationUrl, documentationUrl)],
    ['Takes', card.defaultInputModes?.join(', ')],
    ['Gives', card.defaultOutputModes?.join(', ')],
    ['Streaming', yes(capabilities.streaming)],
    ['Webhooks', yes(capabilities.pushNotifications)],
    ['Extensions', extensions],
    ['Requires', ways.join(', or ') || 'No credentials'],
    [
      'Schemes',
      Object.entries(securitySchemes).map(([name, scheme]) => h('p', '', name, h('small', '', describeScheme(scheme)))),
    ],
  ]);
}
