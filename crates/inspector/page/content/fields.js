// The inputs for a form's fields, and the value that they make.

import { parse } from '../agent/json.js';
import { h } from '../dom.js';

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/** @param {Field} field */
export const nameOf = ({ path }) => path.join('.') || 'value';

/** @param {unknown} value */
const written = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

/** @param {Field[]} fields */
export function inputs(fields) {
  const controls = fields.map(control);
  const labels = fields.map((field, place) =>
    h(
      'label',
      '',
      h('span', '', nameOf(field), !field.isRequired && h('small', '', ' optional')),
      controls[place],
      field.description && h('small', '', field.description),
    ),
  );
  return { element: h('div', 'fields', labels), value: () => assemble(fields, controls) };
}

/** The values that a field offers, if it has a list. Nothing is chosen at first, so no approval is given by default. @param {Field} field */
const choicesOf = ({ kind }) => (kind === 'boolean' ? [true, false] : typeof kind === 'object' && kind.choice);

/** @param {Field} field @returns {Control} */
function control(field) {
  const { kind, isRequired: required, range } = field;
  const value = field.default === null ? '' : written(field.default);
  const choices = choicesOf(field);
  if (choices) {
    /** @param {unknown} choice */
    const label = (choice) => (typeof choice === 'boolean' ? (choice ? 'yes' : 'no') : written(choice));
    const options = choices.map((choice) => h('option', { selected: written(choice) === value }, label(choice)));
    return h('select', { required }, h('option', { value: '' }), options);
  }
  if (kind === 'json') return h('textarea', { required, value, className: 'code', placeholder: 'JSON', rows: 2 });
  if (kind === 'text') return h('input', { required, value, dir: 'auto' });
  const [min, max] = range.map((bound) => String(bound ?? ''));
  return h('input', { required, value, min, max, type: 'number', step: kind === 'integer' ? '1' : 'any' });
}

/** Throws if a field has text that is not JSON. @param {Field[]} fields @param {Control[]} controls */
function assemble(fields, controls) {
  // A field may be called `__proto__`.
  const whole = Object.create(null);
  for (const [place, field] of fields.entries()) {
    const value = valueOf(field, controls[place]);
    const name = field.path.at(-1);
    if (name === undefined) return value;
    const parent = field.path.slice(0, -1).reduce((object, key) => (object[key] ??= Object.create(null)), whole);
    if (value !== undefined) parent[name] = value;
  }
  return whole;
}

/** @param {Field} field @param {Control} control */
function valueOf(field, control) {
  const choices = choicesOf(field);
  if (choices && control instanceof HTMLSelectElement) return choices[control.selectedIndex - 1];
  if (control.value === '') return undefined;
  if (field.kind === 'text') return control.value;
  // A number's digits are kept as typed, where they are JSON.
  return field.kind === 'json' || /^-?[1-9]\d*$/.test(control.value) ? parse(control.value) : Number(control.value);
}
