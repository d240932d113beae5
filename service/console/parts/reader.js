// A document in a side sheet, opened at a passage.

import { get, url } from "../shell/api.js";
import { showDialog } from "./dialog.js";
import { h, pairs, put } from "./dom.js";
import { drawGrid, gridsIn, headerAbove } from "./grids.js";
import { load, remarks } from "./states.js";

// A document may hold 20 million characters, and laying those out would hang the tab.
const CHARACTERS_AT_A_TIME = 30_000;

/** Empty `text` opens it at its `heading`, or at the top. `rows` are where, in the passage, the rows to mark start.
 * @typedef {Api.Place & { heading?: string, rows?: number[] }} Opening */

/** @param {string} collection @param {Opening} place */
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
      return [
        h("div", pairs({ document: found.id, ...found.metadata }), originalLink(found.metadata)),
        remarks("warn", found.warnings),
        opened(found.text, place),
      ];
    },
  );
  const target = body.querySelector(".is-marked") ?? body.querySelector("mark, .is-quoted");
  target?.scrollIntoView({ block: "center" });
  body.focus();
}

/** Anyone who adds a document writes its metadata, so only a web address becomes a link.
 * @param {Record<string, unknown>} metadata */
export function originalLink({ url: original }) {
  const address = typeof original === "string" ? URL.parse(original) : null;
  if (!address || !["http:", "https:"].includes(address.protocol)) return null;
  const attributes = {
    href: address.href,
    title: address.host,
    target: "_blank",
    rel: "noreferrer",
  };
  return h("a.original", attributes, "Open the original");
}

/** Where a passage starts in its document, or -1. The API counts code points, and JavaScript UTF-16 units.
 * @param {string} text @param {Api.Place} place */
export function locate(text, { start = 0, text: passage }) {
  let index = 0;
  for (let left = start; left > 0; left--) index += (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
  return text.startsWith(passage, index) ? index : text.indexOf(passage);
}

/** @param {string} text @param {Opening} place */
function opened(text, place) {
  const heading = place.heading && text.includes(`# ${place.heading}`) && `# ${place.heading}`;
  const wanted = heading ? { ...place, text: heading } : place;
  const found = locate(text, wanted);
  const [start, end] = found < 0 ? [0, 0] : [found, found + wanted.text.length];
  const rows = (place.rows ?? []).map((offset) => found + offset);

  /** A cut moves to a line's end, unless that is far off. @param {number} index */
  function cut(index) {
    if (index <= 0 || index >= text.length) return Math.min(Math.max(index, 0), text.length);
    const lineEnd = text.indexOf("\n", index) + 1;
    return lineEnd && lineEnd - index < CHARACTERS_AT_A_TIME / 10 ? lineEnd : index;
  }

  /** @param {number} from @param {number} to */
  function prose(from, to) {
    const [a, b] = [start, end].map((index) => Math.min(Math.max(index, from), to));
    return [text.slice(from, a), b > a && h("mark", text.slice(a, b)), text.slice(b, to)];
  }

  /** @param {number} from @param {number} to */
  function stretch(from, to) {
    /** @param {import("./grids.js").Row} row */
    const classOf = (row) =>
      found >= 0 && rows.some((at) => at >= from + row.start && at < from + row.end)
        ? "is-marked"
        : from + row.end > start && from + row.start < end && "is-quoted";
    let at = from;
    const parts = gridsIn(text.slice(from, to)).map((grid) => {
      const before = prose(at, from + grid.start);
      const isCutInto = !grid.start && !grid.header.length;
      const header = isCutInto ? headerAbove(text, from) : grid.header;
      at = from + grid.end;
      return [before, drawGrid(header, grid.rows, classOf)];
    });
    return h("span", parts, prose(at, to));
  }

  /** @param {number} edge @param {"earlier" | "later"} side @returns {HTMLElement[]} */
  function more(edge, side) {
    const next = cut(edge + (side === "later" ? CHARACTERS_AT_A_TIME : -CHARACTERS_AT_A_TIME));
    const unfold = () =>
      side === "later"
        ? button.replaceWith(stretch(edge, next), ...more(next, side))
        : button.replaceWith(...more(next, side), stretch(next, edge));
    const button = h("button", { onclick: unfold }, `Show ${side} text`);
    return next === edge ? [] : [button];
  }

  const [from, to] = [cut(start - CHARACTERS_AT_A_TIME), cut(end + CHARACTERS_AT_A_TIME)];
  return [
    found < 0 && h("p.notice.warn", "That passage isn't in this document as it now stands."),
    h("div.document-text", more(from, "earlier"), stretch(from, to), more(to, "later")),
  ];
}
