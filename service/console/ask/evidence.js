// What an answer rests on besides passages: the steps that were taken, and the rows that were computed.

import { withCitations } from "../parts/citations.js";
import { h, panel } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { table } from "../parts/lists.js";

const LANGUAGES = { sql: "The SQL", cypher: "The Cypher", arithmetic: "The arithmetic" };

/** @param {string} collection @param {Api.Response} response */
export function hopsPanel(collection, { hops, sources }) {
  const steps = hops.map(({ query, answer, sources: numbers }) =>
    h(
      "li",
      query,
      answer && [" → ", h("strong", answer)],
      " ",
      marks(collection, numbers, sources),
    ),
  );
  return steps.length > 0 && panel("Step by step", h("ol.hops", steps));
}

/** @param {string} collection @param {Api.Response} response */
export function computationPanel(collection, { computation, sources }) {
  if (!computation) return null;
  const { rows, total_rows, query, language, planned_by } = computation;
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.cells)))];
  /** @type {import("../parts/lists.js").Column<Api.Computation["rows"][0]>[]} */
  const columns = [
    ...names.map((name) => ({ heading: name, cell: (/** @type {any} */ row) => row.cells[name] })),
    { heading: "Source", cell: (row) => marks(collection, row.sources, sources) },
  ];
  const over = total_rows ? `, over ${counted(total_rows, "row")}` : "";
  return panel(
    "Computation",
    h("p.note", `Planned by ${planned_by}${over}.`),
    names.length > 0 && h("div.computed", table(columns, rows)),
    h(
      "details",
      { open: language === "arithmetic" },
      h("summary", LANGUAGES[language]),
      h("pre", query),
    ),
  );
}

/** @param {string} collection @param {number[]} numbers @param {Api.Source[]} sources */
function marks(collection, numbers, sources) {
  return withCitations(collection, numbers.map((number) => `[${number}]`).join(""), sources);
}
