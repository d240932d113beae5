// The passages that an answer was written from, each with the lines or the rows that bear on it.

import { withoutMarks } from "../parts/citations.js";
import { h, put } from "../parts/dom.js";
import { bestPart, tableExcerpt } from "../parts/excerpt.js";
import { gridsIn, headerAbove } from "../parts/grids.js";
import { locate, openReader, originalLink } from "../parts/reader.js";
import { get, url } from "../shell/api.js";
import { mostCitedFirst } from "./path.js";

/** @import { TablePart } from "../parts/excerpt.js" */
/** @typedef {Api.Source & { part: string | TablePart, rows: number[] }} Shown */

/** Finds each one's excerpt once, so that its citations open on the same rows.
 * @param {Pick<Api.Response, "sources" | "answer"> & Partial<Api.Response>} response
 * @param {string} question @returns {Shown[]} */
export function withExcerpts({ sources, answer, paths = [], hops = [], computation }, question) {
  const ranked = mostCitedFirst(paths, sources);
  return sources.map((source) => {
    /** @param {{ sources: number[] }} each */
    const usesIt = (each) => each.sources.includes(source.number);
    // The names that led to a source, or on from it, say what it is there for.
    const leads = [
      ...(ranked.find(usesIt)?.via ?? []),
      ...hops.filter(usesIt).flatMap((hop) => [hop.query, hop.answer ?? ""]),
    ];
    const about = [question, withoutMarks(answer ?? ""), ...leads].join(" ");
    const best = bestPart(source.text, about);
    const part =
      (computation && computedRows(source.text, computation.rows.filter(usesIt), best)) ?? best;
    const rows = typeof part === "string" ? [] : part.marked.map((row) => row.start);
    return { ...source, part, rows };
  });
}

/** @param {string} collection @param {Shown[]} sources */
export function sourceList(collection, sources) {
  return h(
    "ol.rows",
    sources.map((each) => sourceRow(collection, each)),
  );
}

/** @param {Pick<Api.Source, "title" | "document_id" | "headings">} source */
export function captionOf({ title, document_id, headings }) {
  return [...new Set([title || document_id, ...headings])].join(" › ");
}

/** A computation names its rows. A recorded run no longer has their cells, and of several rows
 * the answer's words wouldn't find them all, so none is marked.
 * @param {string} text @param {Api.Computation["rows"]} used @param {string | TablePart} best
 * @returns {TablePart | null} */
function computedRows(text, used, best) {
  const grid =
    typeof best === "string" ? gridsIn(text).find((each) => each.rows.length) : best.grid;
  if (!grid || !used.length) return null;
  if (used.length >= grid.rows.length) return { grid, marked: grid.rows };
  const wanted = used
    .map((row) => Object.values(row.cells).filter(Boolean))
    .filter((cells) => cells.length);
  if (!wanted.length && used.length === 1) return null;
  const marked = grid.rows.filter((row) =>
    wanted.some((cells) => cells.every((cell) => row.cells.includes(cell))),
  );
  return { grid, marked };
}

/** @param {string} collection @param {Shown} source */
function sourceRow(collection, source) {
  const { number, cited, page, document_id: id, text, part } = source;
  return h(
    "li.source",
    h(
      cited ? "span.number.cited" : "span.number",
      { title: cited ? "Cited" : "Not cited" },
      number,
    ),
    h(
      "div",
      h("button.link", { onclick: () => openReader(collection, source) }, captionOf(source)),
      h("span.note", ` ${id}`, page !== null && `, page ${page}`, " "),
      originalLink(source.metadata),
      !text && h("p.note", "This passage has since been replaced or deleted."),
      typeof part === "string" ? h("p.excerpt", part) : headedTable(collection, source, part),
    ),
  );
}

/** A passage from the middle of a table lacks the header, which only its document has.
 * @param {string} collection @param {Api.Source} source @param {TablePart} part */
function headedTable(collection, source, part) {
  const element = h("div", tableExcerpt(part));
  if (source.cited && !part.grid.header.length) {
    get(url`documents/${source.document_id}`, { collection }).then(
      ({ text }) => {
        const header = headerAbove(text, Math.max(locate(text, source), 0));
        put(element, tableExcerpt({ ...part, grid: { ...part.grid, header } }));
      },
      () => {}, // the rows still stand without it
    );
  }
  return element;
}
