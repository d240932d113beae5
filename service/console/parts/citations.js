// Text whose [n] marks open the passages that they cite.

import { h } from "./dom.js";
import { openReader } from "./reader.js";

// As on the server, brackets in a code span aren't a citation.
const CODE_OR_MARK = /(`[^`]*`|\[\d{1,3}\])/;

/** @param {string} collection @param {string} text
 * @param {(Api.Place & { number: number })[]} sources */
export function withCitations(collection, text, sources) {
  const byMark = new Map(sources.map((source) => [`[${source.number}]`, source]));
  return text.split(CODE_OR_MARK).map((part) => {
    const source = byMark.get(part);
    return source ? citation(collection, source) : part;
  });
}

/** Where the sources aren't at hand. @param {string} text */
export function withoutMarks(text) {
  return text.replaceAll(/[ \t]*\[\d{1,3}\]/g, "");
}

/** @param {string} collection @param {Api.Place & { number: number }} source */
function citation(collection, source) {
  return h(
    "button.number.cited",
    {
      title: source.document_id,
      "aria-label": `Source ${source.number}`,
      onclick: () => openReader(collection, source),
    },
    source.number,
  );
}
