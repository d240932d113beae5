// A button that opens a list. The browser closes it on Escape or a click elsewhere.

import { h, put } from "./dom.js";

const STEPS = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
]);

/** The arrow keys only move the focus: nothing happens until Enter or a click.
 * @param {HTMLButtonElement} opener @param {() => import("./dom.js").Content} content */
export function menu(opener, content) {
  const list = h("div.menu", { popover: true, onbeforetoggle: fill, onclick: closeOnChoice });
  opener.popoverTargetElement = list;

  /** @param {ToggleEvent} event */
  function fill({ newState }) {
    if (newState !== "open") return;
    put(list, content());
    const { bottom, right } = opener.getBoundingClientRect();
    list.style.top = `${bottom + scrollY + 4}px`;
    list.style.right = `${document.documentElement.clientWidth - right}px`;
  }

  /** @param {MouseEvent} event */
  function closeOnChoice({ target }) {
    if (target instanceof Element && target.closest("a, button")) list.hidePopover();
  }

  /** @param {KeyboardEvent} event */
  function move(event) {
    const step = STEPS.get(event.key);
    if (!step) return;
    event.preventDefault();
    list.togglePopover(true);
    const items = /** @type {HTMLElement[]} */ ([...list.querySelectorAll("a, button")]);
    const at = items.findIndex((item) => item === document.activeElement);
    const current = items.find((item) => item.ariaCurrent) ?? items[0];
    (at < 0 ? current : items.at((at + step) % items.length))?.focus();
  }

  return h("div", { onkeydown: move }, opener, list);
}
