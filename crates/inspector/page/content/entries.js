// The content of an entry in a task's log, for the chat and the timeline.

import { drawNote } from './notes.js';
import { partList } from './parts.js';

/** @param {Entry} entry */
export const isFromCaller = (entry) => entry.kind === 'message' && entry.message.role === 'ROLE_USER';

/** @param {Entry} entry @returns {import('../dom.js').Drawing} */
export function entryContent(entry) {
  if (entry.kind === 'note') return { element: drawNote(entry.note), redraw() {} };
  const { element, show } = partList(isFromCaller(entry));
  const redraw = () => {
    if (entry.kind === 'message') show(entry.message.parts);
    else if (entry.kind === 'status') show(entry.status.message?.parts);
    else show(entry.artifact.parts);
  };
  return { element, redraw };
}
