// Forms and typed skills are filled in by their fields.

import assert from 'node:assert/strict';
import test from 'node:test';
import { button, open, reaches, say, show } from './harness.mjs';
import { demo, scripted } from './servers.mjs';

const FORMS = 'https://github.com/a2aproject/experimental-ext-structured-input/tree/main/v1';
const formOf = (page) => page.getByRole('form', { name: 'Form' });

test('a form keeps what was typed when it is asked again, and JSON can stand in for its fields', async (t) => {
  const page = await open(t, await demo(t));
  await say(page, 'form', 'input required');
  const form = formOf(page);
  await form.getByLabel('name').fill('Ann');
  await form.getByLabel('nights').fill('0');
  await button(form, 'Submit').click();
  assert.equal(await page.locator('.mine').count(), 1);

  await button(form, 'Edit as JSON').click();
  await button(form, 'Submit').click();
  await page.getByText('nights: must be >=1').first().waitFor();
  const json = form.getByLabel('The input as JSON');
  await json.fill((await json.inputValue()).replace('0', '2,'));
  await button(form, 'Submit').click();
  assert.notEqual(await form.getByRole('alert').innerText(), '');
  await json.fill((await json.inputValue()).replace('2,', '2'));
  await button(form, 'Submit').click();
  await reaches(page, 'completed');
  assert.match(await page.locator('.theirs').last().innerText(), /"name": "Ann",\s+"nights": 2/);
  assert.equal(await form.count(), 0);
});

test('a typed skill is filled in from the card, with every digit of a large number', async (t) => {
  const page = await open(t, await demo(t));
  await show(page, 'Card');
  await button(page, 'Fill in').click();
  await formOf(page).getByLabel('a', { exact: true }).fill('9007199254740993');
  await formOf(page).getByLabel('b', { exact: true }).fill('2');
  await button(page, 'Submit').click();
  await page.getByText('"sum": 9007199254740995').first().waitFor();
});

test("another agent's form is only text, approves nothing by default, and is answered as a person", async (t) => {
  const properties = {
    approved: { type: 'boolean' },
    '<b>why</b>': { enum: ['<i>late</i>', 7] },
    tags: { type: 'array' },
  };
  const metadata = { [FORMS]: { type: 'input_schema', id: 'q1', answer_from: 'person', asked_by: 'Deployer' } };
  const question = {
    messageId: 'm',
    role: 'ROLE_AGENT',
    parts: [{ data: { properties, required: ['approved'] }, metadata }],
  };
  const answers = [];
  const url = await scripted(t, { name: 'Asker' }, ({ params }) => {
    if (params.message?.taskId) answers.push(params.message.parts[0]);
    const status = answers.length
      ? { state: 'TASK_STATE_COMPLETED' }
      : { state: 'TASK_STATE_INPUT_REQUIRED', message: question };
    const task = { id: 't', contextId: 'c', status };
    return params.message ? { task } : task;
  });
  const page = await open(t, url);
  await say(page, 'go', 'input required');
  const form = formOf(page);
  await form.getByText('said to be for Deployer').waitFor();
  await button(form, 'Submit').click();
  assert.deepEqual([answers, await form.locator('b, i').count()], [[], 0]);
  await form.getByLabel('approved').selectOption('no');
  await form.getByLabel('<b>why</b>').selectOption('7');
  await form.getByLabel('tags').fill('["a"]');
  await button(form, 'Submit').click();
  await reaches(page, 'completed');
  const tag = { type: 'structured_input', id: 'q1', answered_by: 'person' };
  assert.deepEqual(answers, [{ data: { approved: false, '<b>why</b>': 7, tags: ['a'] }, metadata: { [FORMS]: tag } }]);
});
