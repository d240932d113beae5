// What an answer rests on: paths, computed rows and passages.

import { withCitations } from "../parts/citations.js";
import { h, panel } from "../parts/dom.js";
import { excerpt } from "../parts/excerpt.js";
import { counted, whole } from "../parts/format.js";
import { table } from "../parts/lists.js";
import { openReader } from "../parts/reader.js";
import { pathPanel } from "./path.js";

const SOURCES_SHOWN = 6;

/** @param {string} collection
 * @param {{ sources: Api.Source[], paths: Api.SourcePath[], computation?: Api.Computation | null }} evidence
 * @param {string} about The question and the answer, by which each source's excerpt is chosen. */
export function evidencePanels(collection, { sources, paths, computation }, about) {
  /** The names that led to a source say what it is there for. @param {Api.Source} source */
  const aboutSource = ({ number }) =>
    [about, ...(paths.find((path) => path.sources.includes(number))?.via ?? [])].join(" ");
  return [
    pathPanel(collection, paths, sources),
    computation && computationPanel(collection, computation, sources),
    sources.length > 0 && sourcesPanel(collection, sources, aboutSource),
  ];
}

/** @param {string} collection @param {Api.Source[]} sources
 * @param {(source: Api.Source) => string} about */
function sourcesPanel(collection, sources, about) {
  const isShown = (/** @type {Api.Source} */ each) => each.cited || each.number <= SOURCES_SHOWN;
  const rest = sources.filter((each) => !isShown(each));
  return panel(
    "Sources",
    sourceList(collection, sources.filter(isShown), about),
    rest.length > 0 &&
      h("details", h("summary", `${whole(rest.length)} more`), sourceList(collection, rest, about)),
  );
}

/** @param {string} collection @param {Api.Source[]} sources
 * @param {(source: Api.Source) => string} about */
export function sourceList(collection, sources, about) {
  return h(
    "ol.rows",
    sources.map((each) => sourceRow(collection, each, about(each))),
  );
}

/** @param {string} collection @param {Api.Source} source @param {string} about */
function sourceRow(collection, source, about) {
  const { number, cited, title, headings, page, document_id: id, text } = source;
  const caption = [...new Set([title || id, ...headings])].join(" › ");
  return h(
    "li.source",
    h(
      cited ? "span.number.cited" : "span.number",
      { title: cited ? "Cited" : "Not cited" },
      number,
    ),
    h(
      "div",
      h("button.link", { onclick: () => openReader(collection, source) }, caption),
      h("span.note", ` ${id}`, page !== null && `, page ${page}`),
      text ? excerpt(text, about) : h("p.note", "This passage has since been replaced or deleted."),
    ),
  );
}

/** @param {string} collection @param {Api.Computation} computation @param {Api.Source[]} sources */
function computationPanel(collection, { rows, total_rows, query, language, planned_by }, sources) {
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.cells)))];
  /** @type {import("../parts/lists.js").Column<Api.Computation["rows"][0]>[]} */
  const columns = [
    ...names.map((name) => ({ heading: name, cell: (/** @type {any} */ row) => row.cells[name] })),
    {
      heading: "Source",
      cell: (row) => withCitations(collection, row.sources.map((n) => `[${n}]`).join(""), sources),
    },
  ];
  return panel(
    "Computation",
    h("p.note", `Planned by ${planned_by}, over ${counted(total_rows, "row")}.`),
    names.length > 0 && h("div.computed", table(columns, rows)),
    h("details", h("summary", `The ${language === "sql" ? "SQL" : "Cypher"}`), h("pre", query)),
  );
}
