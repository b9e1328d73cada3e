// What each call sent and got.

import { session } from '../agent/session.js';
import { watchers } from '../agent/traffic.js';
import { drawStep } from '../content/exchange.js';
import { drawFinding } from '../content/notes.js';
import { badge, clock } from '../content/widgets.js';
import { drawings, fill, find, h, patch } from '../dom.js';

/** @typedef {import('../agent/traffic.js').Call} Call */

const MOST_CALLS = 200;

export function startWire() {
  const list = find('div', 'calls');
  const calls = drawings(drawCall);
  find('button', 'clear-wire').onclick = () => fill(list);
  session.on('caller', () => fill(list));
  watchers.add((call) => {
    const element = calls.show(call);
    if (element) list.prepend(element);
    list.children[MOST_CALLS]?.remove();
  });
}

/** @param {Call} call */
function drawCall(call) {
  const summary = h('summary');
  const findings = h('div', 'exchange');
  const steps = h('div', 'exchange');
  const leftOut = h('p', 'quiet');
  const element = h('details', 'call', summary, findings, steps, leftOut);
  // Steps are drawn only while they show, and each once, so that a selection survives the next event.
  const extend = () => {
    if (!element.open) return;
    findings.append(...call.findings.slice(findings.childElementCount).map(drawFinding));
    steps.append(...call.steps.slice(steps.childElementCount).map((step) => drawStep(step, call)));
    fill(leftOut, call.leftOut > 0 && `${call.leftOut} more steps were not kept.`);
  };
  element.ontoggle = extend;
  const redraw = () => {
    patch(summary, h('summary', '', drawSummary(call)));
    extend();
  };
  return { element, redraw };
}

/** @param {Call} call */
function drawSummary({ name, over, outcome, findings, milliseconds, began }) {
  const tone = { '': 'busy', OK: 'good', Closed: '' }[outcome] ?? 'bad';
  const faults = findings.length > 0 && badge(findings.length > 1 ? `${findings.length} faults` : '1 fault', 'bad');
  return [
    h('span', 'clipped gap', h('strong', '', name), h('small', '', over && ` ${over.protocolBinding}`)),
    faults,
    !(faults && outcome === 'OK') && badge(outcome || 'open', tone),
    h('small', 'took', milliseconds !== undefined && `${milliseconds} ms`),
    clock(began),
  ];
}
