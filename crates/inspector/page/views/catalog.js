// Switching between the agents of a server that has a catalog.

import { post } from '../agent/backend.js';
import { fill, find, h } from '../dom.js';

export async function showCatalog() {
  const chooser = find('select', 'agents');
  const current = new URLSearchParams(location.search).get('tenant') ?? '';
  for await (const { agents = [] } of post('catalog', {})) {
    const options = agents.map(({ name, tenant }) => h('option', { value: tenant }, name || tenant));
    const isListed = agents.some(({ tenant }) => tenant === current);
    fill(chooser, !isListed && h('option', { value: current }, 'Choose an agent'), options);
    chooser.value = current;
    chooser.hidden = agents.every(({ tenant }) => tenant === current);
  }
  chooser.onchange = () => {
    location.search = chooser.value && String(new URLSearchParams({ tenant: chooser.value }));
  };
}
