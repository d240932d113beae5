// A document in a side sheet, opened at a passage.

import { get, url } from "../shell/api.js";
import { showDialog } from "./dialog.js";
import { h, pairs, put } from "./dom.js";
import { load } from "./states.js";

// A document may hold 20 million characters, and laying those out would hang the tab.
const CHARACTERS_AT_A_TIME = 30_000;

/** Empty `text` opens it at the top. @param {string} collection @param {Api.Place} place */
export async function openReader(collection, place) {
  const title = h("h2", place.document_id);
  const body = h("div.reader-body", { tabindex: 0 });
  const close = h("button", { onclick: () => dialog.close() }, "Close");
  const dialog = h("dialog.reader", { "aria-label": "Document" }, h("header", title, close), body);
  showDialog(dialog);
  await load(
    body,
    () => get(url`documents/${place.document_id}`, { collection }),
    (/** @type {Api.Document} */ found) => {
      put(title, found.title || found.id);
      return [pairs({ document: found.id, ...found.metadata }), marked(found.text, place)];
    },
  );
  body.querySelector("mark")?.scrollIntoView({ block: "center" });
  body.focus();
}

/** @param {string} text @param {Api.Place} place */
function marked(text, place) {
  const found = locate(text, place);
  const [start, end] = found < 0 ? [0, 0] : [found, found + place.text.length];
  return [
    found < 0 && h("p.notice.warn", "That passage isn't in this document as it now stands."),
    h(
      "div.document-text",
      unfolding(text.slice(0, start), "earlier"),
      end > start && h("mark", text.slice(start, end)),
      unfolding(text.slice(end), "later"),
    ),
  ];
}

/** The API counts code points, and JavaScript counts UTF-16 units.
 * @param {string} text @param {Api.Place} place */
function locate(text, { start = 0, text: passage }) {
  let index = 0;
  for (let left = start; left > 0; left--) index += (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
  return text.startsWith(passage, index) ? index : text.indexOf(passage);
}

/** The part nearest the passage, and a button for the next.
 * @param {string} text @param {"earlier" | "later"} side @returns {(string | HTMLElement)[]} */
function unfolding(text, side) {
  if (text.length <= CHARACTERS_AT_A_TIME) return [text];
  const cut = side === "later" ? CHARACTERS_AT_A_TIME : text.length - CHARACTERS_AT_A_TIME;
  const [before, after] = [text.slice(0, cut), text.slice(cut)];
  const unfold = () => more.replaceWith(...unfolding(side === "later" ? after : before, side));
  const more = h("button", { onclick: unfold }, `Show ${side} text`);
  return side === "later" ? [before, more] : [more, after];
}
