// What went wrong in a call, beside its answer.

import { h } from '../dom.js';
import { problem } from './widgets.js';

/** @param {Note} note */
export function drawNote({ error, finding, warning, broken, resumed, info }) {
  if (error) return problem(error);
  if (finding) return drawFinding(finding);
  if (warning) return caution('Warning', warning);
  if (broken) return caution('The connection broke:', broken);
  return h('p', 'note', resumed ? 'The agent answers again.' : info);
}

/** @param {Finding} finding */
export function drawFinding({ level, section, rule, detail }) {
  const text = h('span', '', h('strong', '', `Breaks §${section}`), ` ${rule}`, h('small', '', detail));
  return h('div', { className: level === 'MUST' ? 'finding' : 'finding mild', role: 'alert' }, text);
}

/** @param {string} title @param {string} text */
export const caution = (title, text) =>
  h('div', { className: 'caution', role: 'alert' }, h('span', '', h('strong', '', title), ` ${text}`));
