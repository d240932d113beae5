// A field that searches as the user types.

import { h } from "./dom.js";

const TYPING_PAUSE_MS = 180;

/** @param {string} label @param {() => void} search @param {string} [placeholder] */
export function searchBox(label, search, placeholder = label) {
  let timer = 0;
  function searchSoon() {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MS);
  }
  return h("input", {
    type: "search",
    maxlength: 200,
    "aria-label": label,
    placeholder,
    oninput: searchSoon,
  });
}
