// Joins the views to the session.

import { session } from './agent/session.js';
import { problem } from './content/widgets.js';
import { fill, find, h } from './dom.js';
import { startCard } from './views/card.js';
import { startChat } from './views/chat.js';
import { startCredentials } from './views/credentials.js';
import { startTabs } from './views/tabs.js';
import { startTasks } from './views/tasks.js';
import { startWire } from './views/wire.js';

/** @type {Record<string, string>} */
const BINDINGS = { JSONRPC: 'JSON-RPC', 'HTTP+JSON': 'REST', GRPC: 'gRPC' };

const showTasks = startTasks();
const open = startTabs((view) => showTasks(view === 'tasks'));
const say = startChat();
startCard((example) => {
  open('chat');
  say(example);
});
startWire();
startCredentials();

const transport = find('select', 'transport');
transport.onchange = () => session.choose(transport.selectedIndex);

session.onCard(() => {
  const name = session.card.name || 'Inspector';
  fill(find('h1', 'agent-name'), name);
  document.title = `${name} · Triwire`;
  const options = (session.card.supportedInterfaces ?? []).map(
    ({ protocolBinding = '', protocolVersion = '', url }) => {
      const binding = Object.hasOwn(BINDINGS, protocolBinding) ? BINDINGS[protocolBinding] : protocolBinding;
      return h('option', { title: url ?? '' }, `${binding} ${protocolVersion}`);
    },
  );
  fill(transport, options);
  transport.selectedIndex = session.chosen;
  transport.hidden = options.length === 0;
  const retry = h('button', { className: 'small', onclick: () => session.fetchCard() }, 'Try again');
  fill(find('div', 'trouble'), session.failure && problem(session.failure, retry));
});

find('button', 'theme').onclick = () => {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  dataset.theme = isDark ? 'light' : 'dark';
};

// A restarted `triwire inspect` has a new key, and nothing else in its address changes.
addEventListener('hashchange', () => session.fetchCard());
session.fetchCard();
