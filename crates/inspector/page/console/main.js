// Shows the view that the address names, and asks for a key when the server wants one.

import { fill, find } from '../dom.js';
import { Refusal, useKey } from './api.js';
import { drawData } from './data.js';
import { drawOverview } from './overview.js';
import { drawTask } from './task.js';
import { drawTasks } from './tasks.js';
import { problem } from './widgets.js';

/** @type {Record<string, (query: URLSearchParams) => Promise<import('../dom.js').Child[]>>} */
const VIEWS = { overview: drawOverview, tasks: drawTasks, task: drawTask, data: drawData };

const view = find('div', 'view');
const signIn = find('dialog', 'sign-in');
const key = find('input', 'key');
let latest = 0;

async function show() {
  const turn = (latest += 1);
  const [named, ...query] = location.hash.slice(1).split('?');
  const name = Object.hasOwn(VIEWS, named) ? named : 'overview';
  for (const link of find('nav', 'views').querySelectorAll('a')) {
    link.ariaCurrent = link.hash.startsWith(`#${name}`) ? 'page' : null;
  }
  view.ariaBusy = 'true';
  const content = await VIEWS[name](new URLSearchParams(query.join('?'))).catch((error) => {
    if (error instanceof Refusal && [401, 403].includes(error.status)) signIn.showModal();
    return [problem(error)];
  });
  // A slow answer must not replace that of a later click.
  if (turn !== latest) return;
  fill(view, content);
  view.ariaBusy = 'false';
}

find('form', 'sign-in-form').onsubmit = (event) => {
  event.preventDefault();
  useKey(key.value);
  key.value = '';
  signIn.close();
  show();
};
find('button', 'open-key').onclick = () => signIn.showModal();
find('button', 'refresh').onclick = show;
addEventListener('hashchange', show);
show();
