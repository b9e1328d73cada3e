import assert from 'node:assert/strict';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { blankPage, button, formatted, open, reaches, REPORTS_DOWNLOADS, say, show, wireOf } from './harness.mjs';
import { demo, event, mock, scripted, site, triwire } from './servers.mjs';

/** As Chromium and Firefox say it. */
const REFUSED = /Failed to fetch|NetworkError/;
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
  '- a\n  - b\n- c\n\n1. d': '<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul><ol><li>d</li></ol>',
  'Run:\n\n    let *a* = 1;\n      b\n\nthen': '<p>Run:</p><pre>let *a* = 1;\n  b</pre><p>then</p>',
  '1. a\n\n   ```\n   b\n   ```': '<ol><li><p>a</p><pre>b</pre></li></ol>',
  'Title\n=====\n[a][1] &amp; b\n\n[1]: https://a.test': '<h3>Title</h3><p><a>a</a> &amp; b</p>',
  '> quoted\n\n---': '<blockquote><p>quoted</p></blockquote><hr>',
  '| a | b |\n|---|:-:|\n| 1 | 2 |': '<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>',
  '[a](https://a.test/x_(y)) and https://b.test.': '<p><a>a</a> and <a>https://b.test</a>.</p>',
  '[a](javascript:alert(1)) [b](/tasks) [c](data:text/html,x)': '<p><span>a</span> <span>b</span> <span>c</span></p>',
};

/** The formatted answer of an agent that replies with these parts. */
async function answerWith(t, parts) {
  const message = { messageId: '1', role: 'ROLE_AGENT', parts };
  const answer = await say(await open(t, await scripted(t, { name: 'Writer' }, () => ({ message }))), 'hello');
  await answer.locator('.markdown').first().waitFor();
  await formatted(answer);
  return answer;
}

test('Markdown becomes elements, also where it breaks off', async (t) => {
  const answer = await answerWith(
    t,
    Object.keys(MARKDOWN).map((text) => ({ text })),
  );
  const drawn = await answer.locator('.markdown').evaluateAll((all) => all.map((each) => each.innerHTML));
  assert.deepEqual(
    drawn.map((html) => html.replace(/<(\w+) [^>]*>/g, '<$1>')),
    Object.values(MARKDOWN),
  );
});

test('a link keeps a closing parenthesis of its own, and leaves that of its sentence', async (t) => {
  const rust = 'https://a.test/wiki/Rust_(language)';
  const answer = await answerWith(t, [{ text: `${rust} (see https://b.test/c) [d](${rust}) <${rust}> (${rust}).` }]);
  const targets = await answer.locator('a').evaluateAll((all) => all.map((link) => link.href));
  assert.deepEqual(targets, [rust, 'https://b.test/c', rust, rust, rust]);
});

test('plain text is plain, and only Markdown that changed a text offers it as sent', async (t) => {
  const text = '2*3*4 __init__.py C:\\Users\\_me\n# no title';
  const answer = await answerWith(t, [
    { text, mediaType: 'text/plain; charset=utf-8' },
    { text, mediaType: 'text/markdown' },
    { text: 'Nothing\n\nto format' },
  ]);
  const shown = () => answer.locator('.plain-text:visible').allInnerTexts();
  assert.deepEqual(await shown(), [text]);
  await button(answer, 'Show as sent').click();
  assert.deepEqual(await shown(), [text, text]);
  await button(answer, 'Show formatted').click();
  assert.equal(await answer.getByRole('heading').innerText(), 'no title');
});

test('Hebrew and Arabic run from the right around a Latin word, wherever they show', async (t) => {
  const page = await open(t, await demo(t));
  /** Whether the words of the element's last text stand from right to left. */
  const runsLeft = (element) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    const node = walker.lastChild();
    const places = [...node.data.matchAll(/\p{L}+/gu)].map(({ index }) => {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + 1);
      return range.getBoundingClientRect().x;
    });
    return places.length === 3 && places[0] > places[1] && places[1] > places[2];
  };
  for (const text of ['שלום Rust עולם', 'مرحبا Rust عالم', '- שלום Rust עולם', '# مرحبا Rust عالم']) {
    const answer = await say(page, text, 'completed');
    await formatted(answer);
    assert.ok(await answer.locator('.markdown').evaluate(runsLeft), text);
    assert.ok(await page.locator('.mine').last().evaluate(runsLeft), text);
  }
  await show(page, 'Tasks');
  assert.ok(await page.locator('#task-list .clipped').first().evaluate(runsLeft));
});

test('streamed Markdown keeps a selection, ends as the whole text would, and is not parsed for each chunk', async (t) => {
  let goOn;
  const selected = new Promise((resolve) => (goOn = resolve));
  const rest = [...`${' and *more* words'.repeat(20)}\n\n- a\n- b\n\n[1]: https://a.test`];
  const agent = await mock(t, { name: 'Writer', capabilities: { streaming: true } }, async (call, response) => {
    const ids = { taskId: 't', contextId: 'c' };
    const chunk = (text, append) =>
      response.write(
        event(call, { artifactUpdate: { ...ids, append, artifact: { artifactId: 'a', parts: [{ text }] } } }),
      );
    response.setHeader('content-type', 'text/event-stream');
    response.write(event(call, { task: { id: 't', contextId: 'c', status: { state: 'TASK_STATE_WORKING' } } }));
    chunk('See [this][1].\n\nSome **bold** text', false);
    await selected;
    for (const text of rest) {
      chunk(text, true);
      await sleep(2);
    }
    response.end(event(call, { statusUpdate: { ...ids, status: { state: 'TASK_STATE_COMPLETED' } } }));
  });
  const page = await open(t, await triwire(t, 'inspect', agent));
  let parses = 0;
  page.on('request', (request) => (parses += request.url().endsWith('/api/markdown')));
  const answer = await say(page, 'hello', 'working');
  await answer.locator('strong').selectText();
  goOn();
  await reaches(answer, 'completed');
  await formatted(answer);
  assert.equal(await page.evaluate(() => String(getSelection())), 'bold');
  assert.equal(await answer.locator('p').nth(1).innerText(), `Some bold text${' and more words'.repeat(20)}`);
  assert.deepEqual(await answer.locator('a, li').allInnerTexts(), ['this', 'a', 'b']);
  assert.ok(parses < rest.length / 4, `${parses} requests for ${rest.length} chunks`);
});

test('Markdown that never closes or nests without end is still drawn', async (t) => {
  const texts = ['[', '**a ', '*a ', '> ', '- ', '`a``', '[a](', ' ', '_a ', '|-', '#'].map(
    (mark) => `${mark.repeat(30_000)}end`,
  );
  const answer = await answerWith(
    t,
    texts.map((text) => ({ text })),
  );
  const drawn = await answer.locator('.markdown').allTextContents();
  assert.equal(drawn.filter((text) => text.endsWith('end')).length, texts.length);
});

test('an agent that answers with script tags runs nothing and has nothing fetched, in any view', async (t) => {
  const fetched = [];
  const spy = await site(t, (request, response) => response.end(String(fetched.push(request.url))));
  const evil = `${SCRIPT}<img src="${spy}/html" onerror="window.ran = true"><iframe src="${spy}/frame"></iframe>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">${SCRIPT}<image href="${spy}/svg"/></svg>`;
  const parts = [
    { text: `${evil}\n\n![chart](${spy}/markdown) [click](javascript:window.ran=true)` },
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
  await formatted(answer);
  assert.ok((await answer.locator('.markdown').first().innerText()).startsWith(SCRIPT));
  await answer.getByAltText('inline.svg').first().waitFor();
  await answer.getByText('click', { exact: true }).first().click();
  await answer.getByText('report', { exact: true }).first().click();
  if (REPORTS_DOWNLOADS) {
    await Promise.all([page.waitForEvent('download'), button(answer, 'Save page.html').first().click()]);
  }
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
    /TrustedHTML|blocked by CSP/,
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
  await assert.rejects(post({ headers: { 'content-type': 'application/json', 'inspector-key': 'none' } }), REFUSED);
  await assert.rejects(post({ mode: 'no-cors' }), REFUSED);
  assert.deepEqual((await (await fetch(new URL('/tasks', url))).json()).tasks, []);
});
