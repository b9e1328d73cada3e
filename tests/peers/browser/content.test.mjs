import assert from 'node:assert/strict';
import test from 'node:test';
import { blankPage, button, demo, open, say, scripted, show, site, wireOf } from './harness.mjs';

const SCRIPT = '<script>window.ran = true</script>';

/** Markdown, and the HTML that it becomes without attributes. */
const MARKDOWN = {
  '# Title\ntext': '<h3>Title</h3><p>text</p>',
  '**bold *both*** _it_ ~~no~~': '<p><strong>bold <em>both</em></strong> <em>it</em> <del>no</del></p>',
  '*a **b** c*': '<p><em>a <strong>b</strong> c</em></p>',
  'snake_case_name, 2 * 3 * 4, \\*star\\*': '<p>snake_case_name, 2 * 3 * 4, *star*</p>',
  '`a *b* <i>` ``c ` d``': '<p><code>a *b* &lt;i&gt;</code> <code>c ` d</code></p>',
  '```js\nlet **a**;\n\nb\n```\nafter': '<pre>let **a**;\n\nb</pre><p>after</p>',
  '```\nstill streaming': '<pre>still streaming</pre>',
  '**still streaming': '<p>**still streaming</p>',
  '- a\n  - b\n- c\n\n1. d':
    '<ul><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ul><ol><li><p>d</p></li></ol>',
  '> quoted\n\n---': '<blockquote><p>quoted</p></blockquote><hr>',
  '| a | b |\n|---|:-:|\n| 1 | 2 |':
    '<table><thead><tr><th>a</th><th>b</th></tr></thead><tbody><tr><td>1</td><td>2</td></tr></tbody></table>',
  '[a](https://a.test/x_(y)) and https://b.test.': '<p><a>a</a> and <a>https://b.test</a>.</p>',
  '[a](javascript:alert(1)) [b](/tasks) [c](data:text/html,x)': '<p><span>a</span> <span>b</span> <span>c</span></p>',
};

test('Markdown becomes elements, also where it breaks off', async (t) => {
  const page = await open(t, await demo(t));
  for (const [text, html] of Object.entries(MARKDOWN)) {
    const drawn = await (await say(page, text, 'completed')).locator('.markdown').innerHTML();
    assert.equal(drawn.replace(/<(\w+) [^>]*>/g, '<$1>'), html);
  }
});

test('Markdown that never closes or nests without end is still drawn', async (t) => {
  const texts = ['[', '**a ', '*a ', '> ', '- ', '`a``', '[a](', ' ', '_a ', '|-', '#'].map(
    (mark) => `${mark.repeat(30_000)}end`,
  );
  const parts = texts.map((text) => ({ text }));
  const page = await open(t, await scripted(t, { name: 'Odd' }, () => ({ message: { messageId: '1', parts } })));
  const answer = await say(page, 'hello');
  await answer.locator('.markdown').first().waitFor();
  const drawn = await answer.locator('.markdown').allTextContents();
  assert.equal(drawn.filter((text) => text.endsWith('end')).length, texts.length);
});

test('an agent that answers with script tags runs nothing and has nothing fetched, in any view', async (t) => {
  const fetched = [];
  const spy = await site(t, (request, response) => response.end(String(fetched.push(request.url))));
  const evil = `${SCRIPT}<img src="${spy}/html" onerror="window.ran = true"><iframe src="${spy}/frame"></iframe>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">${SCRIPT}<image href="${spy}/svg"/></svg>`;
  const parts = [
    { text: `${evil} ![chart](${spy}/markdown) [click](javascript:window.ran=true)` },
    { text: evil, mediaType: 'text/html' },
    { raw: btoa(svg), mediaType: 'image/svg+xml', filename: evil },
    { raw: btoa(evil), mediaType: 'text/html', filename: 'page.html' },
    { url: `data:image/svg+xml;base64,${btoa(svg)}`, filename: 'inline.svg' },
    { url: `${spy}/part`, mediaType: 'image/png' },
    { url: 'javascript:window.ran=true', filename: 'report' },
    { data: { [evil]: evil } },
  ];
  const message = { messageId: '1', role: 'ROLE_AGENT', parts };
  const status = { state: 'TASK_STATE_COMPLETED', message };
  const task = {
    id: evil,
    contextId: evil,
    status,
    artifacts: [{ artifactId: 'a', name: evil, parts }],
    history: [message],
  };
  const card = {
    name: evil,
    description: evil,
    iconUrl: `${spy}/icon`,
    documentationUrl: 'javascript:window.ran=true',
    provider: { organization: evil, url: 'javascript:window.ran=true' },
    skills: [{ name: evil, description: evil, tags: [evil], examples: [evil] }],
  };
  const results = { SendMessage: { task }, GetTask: task, ListTasks: { tasks: [task] } };
  const page = await open(t, await scripted(t, card, ({ method }) => results[method]));

  const answer = await say(page, 'hello', 'completed');
  assert.ok((await answer.locator('.markdown').first().innerText()).startsWith(SCRIPT));
  await answer.getByAltText('inline.svg').first().waitFor();
  await answer.getByText('click', { exact: true }).first().click();
  await answer.getByText('report', { exact: true }).first().click();
  await Promise.all([page.waitForEvent('download'), button(answer, 'Save page.html').first().click()]);
  assert.ok((await (await wireOf(page, 'SendMessage')).innerText()).includes(SCRIPT));
  await show(page, 'Card');
  assert.ok((await page.locator('#card h2').innerText()).startsWith(SCRIPT));
  await show(page, 'Tasks');
  await page.locator('#task-list button').click();
  await page
    .locator('.steps img')
    .first()
    .evaluate((image) => image.decode());

  assert.equal(
    await page
      .locator('body :is(script, iframe, [onerror], a:not([href^="http://"]), img:not([src^="data:"]))')
      .count(),
    0,
  );
  assert.equal(await page.evaluate(() => window.ran), undefined);
  assert.deepEqual(fetched, []);

  await show(page, 'Chat');
  const [tab] = await Promise.all([
    page.context().waitForEvent('page'),
    answer.getByText('Image: chart').first().click(),
  ]);
  await tab.waitForLoadState();
  assert.equal(fetched[0], '/markdown');
});

test('the browser would refuse markup, should a script of the page ever write some', async (t) => {
  const page = await blankPage(t);
  await page.goto(await demo(t));
  await assert.rejects(
    page.evaluate((markup) => (document.body.innerHTML = markup), SCRIPT),
    /TrustedHTML/,
  );
});

test('a page of another origin can neither call the back end nor frame the inspector', async (t) => {
  const url = await demo(t, '--cors-origin=*');
  const page = await blankPage(t);
  await page.goto(
    await site(t, (_, response) =>
      response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`),
    ),
  );
  assert.equal(await page.frameLocator('iframe').locator('#composer').count(), 0);
  const message = { messageId: '1', role: 'ROLE_USER', parts: [{ text: 'hello' }] };
  const body = JSON.stringify({ method: 'SendMessage', params: { message } });
  const post = (options) =>
    page.evaluate(
      ([to, how]) => fetch(to, how).then(() => {}),
      [`${url}/api/call`, { method: 'POST', body, ...options }],
    );
  await assert.rejects(
    post({ headers: { 'content-type': 'application/json', 'inspector-key': 'none' } }),
    /Failed to fetch/,
  );
  await assert.rejects(post({ mode: 'no-cors' }), /Failed to fetch/);
  assert.deepEqual((await (await fetch(new URL('/tasks', url))).json()).tasks, []);
});
