// Joins the views to the session.

import { session } from './agent/session.js';
import { followTap } from './agent/tapped.js';
import { startCard } from './views/card.js';
import { showCatalog } from './views/catalog.js';
import { sendExample, startChat } from './views/chat.js';
import { focusComposer, startComposer } from './views/composer.js';
import { startCredentials } from './views/credentials.js';
import { fillInSkill, startForm } from './views/form.js';
import { startHeader } from './views/header.js';
import { startReload } from './views/reload.js';
import { startTabs } from './views/tabs.js';
import { startTasks } from './views/tasks.js';
import { startWire } from './views/wire.js';

const showTasks = startTasks(() => {
  open('chat');
  focusComposer();
});
const open = startTabs((view) => showTasks(view === 'tasks'));
startReload(open);
startHeader(() => open('card'));
startChat();
startComposer();
startCard((example) => {
  open('chat');
  if (typeof example === 'string') sendExample(example);
  else fillInSkill(example);
});
startForm();
startWire();
startCredentials();

followTap(() => open('wire'));

// A restarted `triwire inspect` has a new key, and nothing else in its address changes.
addEventListener('hashchange', () => session.fetchCard());
session.fetchCard();
// What keeps this from the back end keeps the card too, whose failure is shown.
showCatalog().catch(() => {});
