// The top of the page: the agent's name, the interface, the theme, and what is wrong with the session.

import { session } from '../agent/session.js';
import { caution } from '../content/notes.js';
import { problem, smallButton, waiting } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';

/** @type {Record<string, string>} */
const BINDINGS = { JSONRPC: 'JSON-RPC', 'HTTP+JSON': 'REST', GRPC: 'gRPC' };

const transport = find('select', 'transport');

/** @param {() => void} openCard */
export function startHeader(openCard) {
  transport.onchange = () => session.choose(transport.selectedIndex);
  find('button', 'theme').onclick = () => {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
    dataset.theme = isDark ? 'light' : 'dark';
  };
  session.on('card', () => {
    const name = session.card.name || 'Inspector';
    fill(find('h1', 'agent-name'), name);
    document.title = `${name} · Triwire`;
    showInterfaces();
    fill(find('div', 'trouble'), drawTrouble(openCard));
  });
}

function showInterfaces() {
  const options = (session.card.supportedInterfaces ?? []).map(
    ({ protocolBinding = '', protocolVersion = '', url }) => {
      const binding = Object.hasOwn(BINDINGS, protocolBinding) ? BINDINGS[protocolBinding] : protocolBinding;
      return h('option', { title: url ?? '' }, `${binding} ${protocolVersion}`);
    },
  );
  fill(transport, options);
  transport.selectedIndex = session.place;
  transport.hidden = options.length === 0;
}

/** @param {() => void} openCard */
function drawTrouble(openCard) {
  const { description, failure, caller } = session;
  if (failure) {
    const hasReply = failure.call.steps.some(({ kind }) => kind === 'reply');
    const retry = smallButton('Try again', () => session.fetchCard());
    return problem(failure.error, h('div', 'row', hasReply && smallButton('See what came', openCard), retry));
  }
  if (!description) return !caller && waiting('fetching the card');
  return description.overridden.map((header) =>
    caution('Overridden:', `the ${header} header that you typed is not sent. The inspector was started with its own.`),
  );
}
