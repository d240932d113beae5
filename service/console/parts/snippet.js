// Code, with a button that copies it.

import { h } from "./dom.js";
import { report } from "./states.js";

/** @param {string} code @param {string} name What the button says it copies. */
export function snippet(code, name) {
  const text = h("pre", code);
  const copy = () => report(() => toClipboard(text), `Copied ${name}.`);
  return h(
    "div.snippet",
    text,
    h("button", { onclick: copy, "aria-label": `Copy ${name}` }, "Copy"),
  );
}

/** @param {HTMLElement} element */
async function toClipboard(element) {
  if (isSecureContext) return navigator.clipboard.writeText(element.textContent);
  // Over plain HTTP beyond localhost, browsers offer only the older way.
  getSelection()?.selectAllChildren(element);
  if (!document.execCommand("copy")) throw new Error("It is selected. Copy it with the keyboard.");
}
