// Writing a message: text, files and data.

import { conversation } from '../agent/conversation.js';
import { parse } from '../agent/json.js';
import { session } from '../agent/session.js';
import { size } from '../content/parts.js';
import { fill, find, h } from '../dom.js';

/** @type {Draft} */
const EMPTY = { text: '', data: '', files: [] };

const text = find('textarea', 'text');
const data = find('textarea', 'data');
const addData = find('button', 'add-data');
/** @type {Part[]} */
let files = [];
/** Settles when each file that was chosen is in `files`. */
let reading = Promise.resolve();
/** Counts the callers, so that a file of one is not attached for the next. */
let callers = 0;

export const focusComposer = () => text.focus();

/** @returns {Draft} */
export const currentDraft = () => ({ text: text.value, data: data.hidden ? '' : data.value, files });

/** Puts a draft back, before anything that has been written since. @param {Draft} earlier */
export function restoreDraft(earlier) {
  const later = currentDraft();
  /** @param {string[]} texts */
  const joined = (...texts) => texts.filter(Boolean).join('\n');
  setDraft({
    text: joined(earlier.text, later.text),
    data: joined(earlier.data, later.data),
    files: [...earlier.files, ...later.files],
  });
}

export function startComposer() {
  const form = find('form', 'composer');
  const picker = find('input', 'files');
  find('button', 'attach').onclick = () => picker.click();
  picker.onchange = (event) => {
    take(event, picker.files ?? undefined);
    picker.value = '';
    text.focus();
  };
  text.onpaste = (event) => take(event, event.clipboardData?.files);
  find('section', 'chat').ondragover = (event) => event.preventDefault();
  find('section', 'chat').ondrop = (event) => take(event, event.dataTransfer?.files);
  addData.onclick = () => {
    showData(Boolean(data.hidden));
    (data.hidden ? text : data).focus();
  };
  text.onkeydown = (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    find('button', 'send').click();
  };
  // A complaint must not block the next try.
  form.noValidate = true;
  form.oninput = () => [text, data].forEach((field) => field.setCustomValidity(''));
  form.onsubmit = (event) => {
    event.preventDefault();
    reading.then(submit);
  };
  session.on('caller', (wasAnonymous) => {
    // A message that was refused for want of credentials is sent next with them.
    if (wasAnonymous) return;
    callers += 1;
    setDraft(EMPTY);
  });
}

/** Takes the draft in one step, so that a second Enter finds none. */
function submit() {
  const draft = currentDraft();
  /** @type {Part[]} */
  const parts = draft.text.trim() ? [{ text: draft.text }] : [];
  try {
    if (draft.data.trim()) parts.push({ data: parse(draft.data), mediaType: 'application/json' });
  } catch (error) {
    return complain(data, /** @type {Error} */ (error).message);
  }
  const dropped = draft.files.find((file) => file.isDropped);
  if (dropped) return complain(text, `${dropped.filename} was too large to keep. Remove it, and attach it again.`);
  parts.push(...draft.files);
  if (parts.length === 0 || conversation.isBusy) return;
  setDraft(EMPTY);
  text.focus();
  conversation.send(parts, () => restoreDraft(draft));
}

/** @param {Draft} draft */
function setDraft(draft) {
  text.value = draft.text;
  data.value = draft.data;
  showData(Boolean(draft.data));
  attach(draft.files);
}

/** @param {boolean} isShown */
function showData(isShown) {
  data.hidden = !isShown;
  addData.ariaPressed = String(isShown);
}

/** @param {Part[]} chosen */
function attach(chosen) {
  files = chosen;
  const chips = files.map((file) => {
    const remove = () => {
      attach(files.filter((other) => other !== file));
      text.focus();
    };
    const ariaLabel = `Remove ${file.filename}`;
    const button = h('button', { type: 'button', className: 'plain', ariaLabel, onclick: remove }, '×');
    const about = file.isDropped ? 'not kept' : size(file.raw ?? '');
    return h('li', '', h('span', 'clipped', file.filename), h('small', '', about), button);
  });
  fill(find('ul', 'attachments'), chips);
}

/** @param {Event} event @param {FileList} [list] */
function take(event, list) {
  if (!list?.length) return;
  event.preventDefault();
  const chosen = [...list];
  const caller = callers;
  reading = reading
    .then(() => Promise.all(chosen.map(filePart)))
    .then(
      (more) => attach(caller === callers ? [...files, ...more] : files),
      (error) => complain(text, error.message),
    );
}

/** @param {HTMLTextAreaElement} field @param {string} message */
function complain(field, message) {
  field.setCustomValidity(message);
  field.reportValidity();
}

/** @param {File} file @returns {Promise<Part>} */
function filePart(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(reader.error);
    reader.onload = () => {
      const raw = String(reader.result).split(';base64,')[1] ?? '';
      resolve({ raw, filename: file.name, mediaType: file.type || 'application/octet-stream' });
    };
    reader.readAsDataURL(file);
  });
}
