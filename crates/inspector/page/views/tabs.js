// Switching views, by pointer or by the arrow keys.

import { find } from '../dom.js';

/**
 * Gives the function that opens a view.
 * @param {(view: string) => void} onOpen
 */
export function startTabs(onOpen) {
  const tabs = [...find('div', 'tabs').querySelectorAll('button')];
  /** @param {Element} tab */
  const viewOf = (tab) => tab.getAttribute('aria-controls') ?? '';

  /** @param {string} view */
  function open(view) {
    if (view === document.body.dataset.view) return;
    document.body.dataset.view = view;
    for (const tab of tabs) {
      tab.ariaSelected = String(viewOf(tab) === view);
      tab.tabIndex = viewOf(tab) === view ? 0 : -1;
    }
    onOpen(view);
  }

  tabs.forEach((tab, place) => {
    tab.onclick = () => open(viewOf(tab));
    tab.onkeydown = (event) => {
      const target = { ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length, Home: 0, End: -1 }[event.key];
      if (target === undefined) return;
      event.preventDefault();
      tabs.at(target)?.focus();
      tabs.at(target)?.click();
    };
  });
  open('chat');
  return open;
}
