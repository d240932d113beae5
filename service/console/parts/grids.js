// The tables in a document's text: Markdown's, and a sheet's rows of "Name: value; Name: value".

import { h } from "./dom.js";

/** @typedef {{ start: number, end: number, cells: string[] }} Row Its place is in the text. */
/** @typedef {{ start: number, end: number, header: string[], rows: Row[] }} Grid */

const RULE = /^\|(?:\s*:?-+:?\s*\|)+$/;
const PIPED = /^\|.*\|$/;
const NAMED_CELL = /^((?:(?!\. )[^:]){1,80}): (.*)$/s;

/** A passage from the middle of a Markdown table gives one with an empty header.
 * @param {string} text @returns {Grid[]} */
export function gridsIn(text) {
  /** @type {Grid[]} */
  const grids = [];
  /** @type {"piped" | "named" | null} */
  let kind = null;
  for (const { 0: whole, index: start } of text.matchAll(/^.*\S.*$/gm)) {
    const [line, end, last] = [whole.trim(), start + whole.length, grids.at(-1)];
    const named = PIPED.test(line) ? null : namedCells(line);
    const found = PIPED.test(line) ? "piped" : named && "named";
    const goesOn =
      last &&
      found === kind &&
      (named ? last.header.some((name) => named.has(name)) : start - last.end <= "\r\n".length);
    kind = found;
    if (!found) continue;
    const grid = goesOn ? last : { start, end, header: [], rows: [] };
    if (!goesOn) grids.push(grid);
    grid.end = end;
    if (named) {
      grid.header = [...new Set([...grid.header, ...named.keys()])];
      grid.rows.push({ start, end, cells: grid.header.map((name) => named.get(name) ?? "") });
    } else if (!RULE.test(line)) grid.rows.push({ start, end, cells: pipedCells(line) });
    else if (grid.rows.length === 1) grid.header = grid.rows.pop()?.cells ?? [];
  }
  return grids;
}

/** Of the Markdown table that is under way at `index`. @param {string} text @param {number} index */
export function headerAbove(text, index) {
  const lines = text.slice(0, text.lastIndexOf("\n", index) + 1).split("\n");
  const rule = lines.findLastIndex((line, place) => {
    return place < lines.length - 1 && (RULE.test(line.trim()) || !PIPED.test(line.trim()));
  });
  return rule > 0 && RULE.test(lines[rule].trim()) ? pipedCells(lines[rule - 1].trim()) : [];
}

/** @param {string[]} header @param {Row[]} rows @param {(row: Row) => string | false} classOf */
export function drawGrid(header, rows, classOf) {
  const width = rows.reduce((most, row) => Math.max(most, row.cells.length), header.length);
  /** @param {"th" | "td"} tag @param {string[]} cells */
  const padded = (tag, cells) => Array.from({ length: width }, (_, n) => h(tag, cells[n]));
  /** @param {Row} row */
  const line = (row) => {
    const kind = classOf(row);
    return h(
      "tr",
      { class: kind, "aria-current": kind === "is-marked" && "true" },
      padded("td", row.cells),
    );
  };
  return h(
    "div.grid",
    h(
      "table",
      header.some(Boolean) && h("thead", h("tr", padded("th", header))),
      h("tbody", rows.map(line)),
    ),
  );
}

/** @param {string} line */
function pipedCells(line) {
  const cells = line.slice(1, -1).split(/(?<!\\)\|/);
  return cells.map((cell) =>
    cell
      .replaceAll("\\|", "|")
      .replaceAll(/\*\*(.+?)\*\*/g, "$1")
      .trim(),
  );
}

/** Null unless the line is a sheet's row. @param {string} line */
function namedCells(line) {
  if (!NAMED_CELL.test(line) || /^[-*#>]/.test(line)) return null;
  /** @type {Map<string, string>} */
  const cells = new Map();
  let name = "";
  for (const part of line.split("; ")) {
    const [, own = name, value = part] = NAMED_CELL.exec(part) ?? [];
    name = own;
    cells.set(name, cells.has(name) ? `${cells.get(name)}; ${value}` : value);
  }
  return cells.size > 1 && !cells.has("") ? cells : null;
}
