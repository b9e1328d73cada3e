// The form above the composer: a task's question, or the input of a typed skill.

import { post } from '../agent/backend.js';
import { conversation } from '../agent/conversation.js';
import { parse, pretty } from '../agent/json.js';
import { session } from '../agent/session.js';
import { inputs } from '../content/fields.js';
import { smallButton } from '../content/widgets.js';
import { fill, find, h } from '../dom.js';

const form = find('form', 'typed');
/** The question that the chat's task waits with. @type {Message | undefined} */
let question;
/** The form that is drawn for a question. It stays when that is asked again, with what was typed. */
let drawn = '';

export function startForm() {
  conversation.watchers.add(onChange);
  session.on('caller', close);
}

/** @param {TypedSkill} skill */
export function fillInSkill({ id, mediaType, fields }) {
  drawn = '';
  draw(`Skill ${id}`, fields, (data) => {
    // Protocol 0.3 has no media types on data, so there the skill is named in words.
    const isOld = session.card.supportedInterfaces?.[session.place]?.protocolVersion?.startsWith('0.');
    conversation.leaveTask();
    conversation.send([...(isOld ? [{ text: id }] : []), { data, mediaType }], () => (form.hidden = false));
  });
}

async function onChange() {
  const asked = conversation.task?.isPaused && !conversation.isBusy ? conversation.task.status?.message : undefined;
  if (asked === question) return;
  question = asked;
  if (drawn) form.hidden = true;
  if (!asked?.parts?.some((part) => part.data !== undefined)) return;
  try {
    for await (const { form: blank } of post('form', { question: asked })) if (blank && question === asked) show(blank);
  } catch {
    // The composer can still send the answer as data.
  }
}

/** @param {Blank} blank */
function show(blank) {
  const identity = JSON.stringify([conversation.task?.id, blank]);
  if (identity === drawn) return void (form.hidden = false);
  drawn = identity;
  const title = blank.askedBy ? `Your answer, said to be for ${blank.askedBy}` : 'Your answer';
  draw(title, blank.fields, (data) => conversation.send([{ ...blank.answer, data }]));
}

function close() {
  drawn = '';
  form.hidden = true;
  fill(form);
}

/** @param {string} title @param {Field[]} fields @param {(data: unknown) => void} send */
function draw(title, fields, send) {
  const { element, value } = inputs(fields);
  const json = h('textarea', { className: 'code', rows: 5, ariaLabel: 'The input as JSON', hidden: true });
  const problem = h('p', { className: 'complaint', role: 'alert' });
  /** @param {() => void} work */
  const complaining = (work) => {
    fill(problem);
    try {
      work();
    } catch (error) {
      fill(problem, /** @type {Error} */ (error).message);
    }
  };
  const editAsJson = smallButton('Edit as JSON', () =>
    complaining(() => {
      json.value = pretty(value() ?? null);
      json.hidden = false;
      [element, editAsJson].forEach((each) => each.remove());
    }),
  );
  const buttons = [editAsJson, smallButton('Close', close)].map((each) => Object.assign(each, { type: 'button' }));
  const heading = h('div', 'row', h('strong', 'gap clipped', title), buttons);
  fill(form, heading, element, json, problem, h('button', 'primary', 'Submit'));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (conversation.isBusy) return;
    complaining(() => {
      send(json.hidden ? value() : parse(json.value));
      form.hidden = true;
    });
  };
  form.hidden = false;
  /** @type {HTMLElement | null} */ (form.querySelector('input, select, textarea'))?.focus();
}
