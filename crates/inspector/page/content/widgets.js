// Small things that several views show.

import { fill, h } from '../dom.js';

/** @typedef {import('../dom.js').Child} Child */

/** More text than this in one element makes a browser crawl. */
export const LONGEST_TEXT = 200_000;

/** @type {Map<string, 'good' | 'bad' | 'warn' | 'busy'>} */
const TONES = new Map([
  ['submitted', 'busy'],
  ['working', 'busy'],
  ['input required', 'warn'],
  ['auth required', 'warn'],
  ['completed', 'good'],
  ['failed', 'bad'],
  ['rejected', 'bad'],
  ['unknown state', 'bad'],
  ['not found', 'bad'],
]);

/** @param {string} text @param {string} [tone] by default that of the task state with this name */
export const badge = (text, tone = TONES.get(text) ?? '') => h('span', `badge ${tone}`, text);

/** @param {unknown} error @param {Child} [action] */
export function problem(error, action) {
  const { name, message } = /** @type {Failure} */ (error);
  const hint = name === 'UnauthenticatedError' && ' Set them under Credentials.';
  const text = h('span', '', h('strong', '', name), ` ${message}`, hint && '.' + hint);
  return h('div', { className: 'problem', role: 'alert' }, text, action);
}

/** A badge that counts the seconds while it is on the page. @param {string} text */
export function waiting(text) {
  const seconds = h('small', { ariaHidden: 'true' });
  const element = h('span', 'waiting', badge(text, 'busy'), seconds);
  const began = Date.now();
  const timer = setInterval(() => {
    if (element.isConnected) fill(seconds, `${Math.round((Date.now() - began) / 1000)} s`);
    else clearInterval(timer);
  }, 1000);
  return element;
}

/** @param {string} label @param {() => unknown} onclick */
export const smallButton = (label, onclick) => h('button', { type: 'button', className: 'small', onclick }, label);

/**
 * A link if the address is a web page's or a mailbox's, and otherwise text.
 * @param {string} url
 * @param {Child[]} label
 */
export function link(url, ...label) {
  if (!/^(https?:\/\/|mailto:)/i.test(url)) return h('span', { title: url }, ...label);
  return h('a', { href: url, title: url, target: '_blank', rel: 'noopener noreferrer' }, ...label);
}

/** @param {string} text */
export function code(text) {
  const rest = text.length - LONGEST_TEXT;
  const note = rest > 0 && h('span', 'quiet', `\n… and ${rest.toLocaleString()} more characters`);
  return h('pre', '', text.slice(0, LONGEST_TEXT), note);
}

/** Pairs without a value are left out. @param {[string, Child | Child[]][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => [value].flat().some(Boolean));
  return h(
    'dl',
    'facts',
    known.flatMap(([name, value]) => [h('dt', '', name), h('dd', '', value)]),
  );
}

/** @param {Date} [at] */
export function clock(at) {
  if (!at) return h('time');
  const isToday = at.toDateString() === new Date().toDateString();
  const text = isToday ? at.toLocaleTimeString([], { hour12: false }) : at.toLocaleDateString();
  return h('time', { title: at.toJSON() }, text);
}

/** @param {string} label @param {() => string} text */
export function copyButton(label, text) {
  const button = h('button', 'small', label);
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      button.textContent = 'Copied';
      setTimeout(() => (button.textContent = label), 1500);
    } catch {
      // A page that came by plain HTTP from another machine has no clipboard.
      button.replaceWith(code(text()));
    }
  };
  return button;
}
