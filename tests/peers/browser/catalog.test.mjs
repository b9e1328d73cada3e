// Several agents behind one address.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import test from 'node:test';
import { open, say, visit } from './harness.mjs';
import { folder, json, site, triwire } from './servers.mjs';

test('the page switches between the agents of a catalog, served with them or apart', async (t) => {
  const config = `${folder(t)}/door.toml`;
  writeFileSync(config, "[agents.loud]\nexec = 'tr a-z A-Z'\n[agents.backwards]\nexec = 'rev'\n");
  const own = await triwire(t, 'serve', `--config=${config}`, '--port=0', '--store=memory', '--inspector');
  for (const url of [own, await triwire(t, 'inspect', new URL(own).origin)]) {
    const page = await open(t, url);
    for (const [name, answer] of Object.entries({ loud: 'HELLO', backwards: 'olleh' })) {
      await page.getByLabel('Agent', { exact: true }).selectOption(name);
      await page.getByRole('heading', { name, exact: true, level: 1 }).waitFor();
      await (await say(page, 'hello', 'completed')).getByText(answer).waitFor();
    }
  }
});

test('a catalog cannot lead the inspector to another server', async (t) => {
  let visits = 0;
  const other = await site(t, (_, response) => json(response, { name: `visit ${(visits += 1)}` }));
  const entry = (url) => ({ displayName: url, mediaType: 'application/a2a-agent-card+json', url });
  const entries = [`${other}/far/.well-known/agent-card.json`, '/near/.well-known/agent-card.json'].map(entry);
  const url = await site(t, ({ url }, response) =>
    json(response, url.includes('catalog') ? { entries } : { name: 'A' }),
  );
  const inspector = new URL(await triwire(t, 'inspect', url));
  inspector.search = 'tenant=far';
  const page = await visit(t, inspector.href);
  await page.locator('#trouble').getByText('the catalog lists no agent "far"').waitFor();
  await page.getByLabel('Agent', { exact: true }).waitFor();
  assert.deepEqual(await page.locator('#agents option').allTextContents(), ['Choose an agent', entries[1].url]);
  assert.equal(visits, 0);
});
