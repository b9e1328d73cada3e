// Writing a message: text, files and data.

import { parse } from '../agent/json.js';
import { size } from '../content/parts.js';
import { fill, find, h } from '../dom.js';

/** @param {(parts: Part[]) => void} send */
export function startComposer(send) {
  const form = find('form', 'composer');
  const text = find('textarea', 'text');
  const data = find('textarea', 'data');
  const picker = find('input', 'files');
  const addData = find('button', 'add-data');
  /** @type {File[]} */
  let files = [];

  /** @param {File[]} chosen */
  function attach(chosen) {
    files = chosen;
    const chips = files.map((file) => {
      const remove = () => {
        attach(files.filter((other) => other !== file));
        text.focus();
      };
      const button = h(
        'button',
        { type: 'button', className: 'plain', ariaLabel: `Remove ${file.name}`, onclick: remove },
        '×',
      );
      return h('li', '', h('span', 'clipped', file.name), h('small', '', size(file.size)), button);
    });
    fill(find('ul', 'attachments'), chips);
  }

  /** @param {boolean} isShown */
  function showData(isShown) {
    data.hidden = !isShown;
    addData.ariaPressed = String(isShown);
    (isShown ? data : text).focus();
  }

  /** @param {Event} event @param {FileList} [more] */
  function take(event, more) {
    if (!more?.length) return;
    event.preventDefault();
    attach([...files, ...more]);
  }

  /** @param {HTMLTextAreaElement} field @param {unknown} error */
  function complain(field, error) {
    field.setCustomValidity(/** @type {Error} */ (error).message);
    field.reportValidity();
  }

  find('button', 'attach').onclick = () => picker.click();
  picker.onchange = (event) => {
    take(event, picker.files ?? undefined);
    picker.value = '';
    text.focus();
  };
  text.onpaste = (event) => take(event, event.clipboardData?.files);
  find('section', 'chat').ondragover = (event) => event.preventDefault();
  find('section', 'chat').ondrop = (event) => take(event, event.dataTransfer?.files);
  addData.onclick = () => showData(Boolean(data.hidden));
  text.onkeydown = (event) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    find('button', 'send').click();
  };

  // A complaint must not block the next try.
  form.noValidate = true;
  form.oninput = () => [text, data].forEach((field) => field.setCustomValidity(''));
  form.onsubmit = async (event) => {
    event.preventDefault();
    /** @type {Part[]} */
    const parts = text.value.trim() ? [{ text: text.value }] : [];
    try {
      if (!data.hidden && data.value.trim()) parts.push({ data: parse(data.value), mediaType: 'application/json' });
    } catch (error) {
      return complain(data, error);
    }
    try {
      parts.push(...(await Promise.all(files.map(filePart))));
    } catch (error) {
      return complain(text, error);
    }
    if (parts.length === 0) return;
    text.value = data.value = '';
    attach([]);
    showData(false);
    send(parts);
  };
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
