// The card, readable, with what is wrong with it and who signed it.

import { wasAborted } from '../agent/backend.js';
import { indented, pretty } from '../agent/json.js';
import { session } from '../agent/session.js';
import { drawStep } from '../content/exchange.js';
import { nameOf } from '../content/fields.js';
import { badge, code, facts, link, problem, smallButton, waiting } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';
import { describeScheme } from './credentials.js';
import { checks, signed } from './verdict.js';

/** @typedef {import('../dom.js').Child} Child */
/** Takes an example, or a typed skill, to the chat. @typedef {(example: string | TypedSkill) => void} Say */

const view = find('section', 'card');

/** @param {Say} say */
export function startCard(say) {
  session.on('card', () => draw(say));
}

/** @param {string} example @param {(example: string) => void} say */
export const exampleButton = (example, say) =>
  h('button', { className: 'example', title: 'Send this', onclick: () => say(example) }, example);

/** @param {Say} say @param {Card} [extended] */
function draw(say, extended) {
  const { description, failure } = session;
  if (failure) return fill(view, drawFailure(failure));
  if (!description) return fill(view, h('p', 'empty', waiting('fetching the card')));
  const { findings, signature, received } = description;
  const card = extended ?? session.card;
  const trouble = h('div');
  const showExtended = () =>
    session.call('GetExtendedAgentCard', {}).then(
      (more) => description === session.description && draw(say, more),
      (error) => wasAborted(error) || fill(trouble, problem(error)),
    );
  const offersMore = !extended && card.capabilities?.extendedAgentCard;
  const title = h(
    'div',
    'row',
    h('h2', '', card.name || 'No name'),
    card.version && badge(card.version, ''),
    extended && badge('extended card', 'busy'),
    h('span', 'gap'),
    offersMore && smallButton('Show the extended card', showExtended),
    fetchButton(),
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

const fetchButton = () => smallButton('Fetch again', () => session.fetchCard());

/** @param {NonNullable<typeof session.failure>} failure */
function drawFailure({ call }) {
  const steps = h(
    'div',
    'exchange',
    call.steps.map((step) => drawStep(step, call)),
  );
  const title = h('div', 'row', h('h2', '', 'No card'), h('span', 'gap'), fetchButton());
  const lead = h('p', 'lead', 'There is nothing to check until a card comes.');
  return h('div', 'sheet', title, lead, call.steps.length > 0 && group('What came', steps));
}

/** @param {string} title @param {Child | Child[]} content */
const group = (title, content) => h('section', 'group', h('h3', '', title), content);

/** @param {Skill} skill @param {Say} say */
function skill({ id, name, description, tags = [], examples = [], securityRequirements = [] }, say) {
  const typed = session.description?.skills.find((each) => each.id === id);
  const title = h(
    'div',
    'row',
    h('h4', '', name || id),
    tags.map((tag) => h('small', '', `#${tag}`)),
    typed && [h('span', 'gap'), smallButton('Fill in', () => say(typed))],
  );
  const buttons = h(
    'div',
    'chips',
    examples.map((example) => exampleButton(example, say)),
  );
  const takes = typed && h('p', '', h('small', '', `Takes ${typed.fields.map(nameOf).join(', ') || 'nothing'}`));
  const needs = securityRequirements.length > 0 && h('p', '', h('small', '', `Needs ${ways(securityRequirements)}`));
  return h('article', 'panel', title, h('p', 'quiet', description), takes, needs, buttons);
}

/** @param {NonNullable<Card['securityRequirements']>} requirements */
function ways(requirements) {
  const each = requirements.map(({ schemes = {} }) => {
    const needs = Object.entries(schemes).map(([name, { list }]) => (list ? `${name} (${list.join(', ')})` : name));
    return needs.join(' and ') || 'nothing';
  });
  return each.join(', or ');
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
    ['Requires', ways(securityRequirements) || 'No credentials'],
    [
      'Schemes',
      Object.entries(securitySchemes).map(([name, scheme]) => h('p', '', name, h('small', '', describeScheme(scheme)))),
    ],
  ]);
}
