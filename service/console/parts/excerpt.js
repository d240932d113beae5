// The part of a passage that bears most on some words: a few lines, or a table's rows.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { drawGrid, gridsIn } from "./grids.js";

/** @import { Grid, Row } from "./grids.js" */

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const LINE_OR_SENTENCE = /\n+|(?<=[.?!]) (?=\p{Lu})|(?<=[。？！])/u;
const BULLET_OR_BOLD = /^[ \t]*[-*] |\*\*/gm;
const HYPHENATED = /(?<![\p{L}\p{N}])[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)+/gu;
const LONGEST_READ = 4000; // characters
const NEARLY_BEST = 0.8; // so that a comparison marks both of its rows
const ROWS_SHOWN = 3;

/** @typedef {{ grid: Grid, marked: Row[] }} TablePart */

/** @param {string} passage @param {string} about */
export function excerpt(passage, about) {
  const part = bestPart(passage, about);
  return typeof part === "string" ? h("p.excerpt", part) : tableExcerpt(part);
}

/** @param {string} passage @param {string} about @returns {string | TablePart} */
export function bestPart(passage, about) {
  const text = passage.slice(0, LONGEST_READ);
  const grids = gridsIn(text).filter((grid) => grid.rows.length);
  const rows = grids.flatMap((grid) => grid.rows);
  const prose = grids.reduceRight(
    (left, { start, end }) => left.slice(0, start) + left.slice(end),
    text,
  );
  const lines = prose.replace(BULLET_OR_BOLD, "").split(LINE_OR_SENTENCE).filter(hasWords);
  const scores = scored([...rows.map((row) => row.cells.join(" ")), ...lines], about);
  const top = Math.max(...scores);
  const best = scores.indexOf(top);
  const grid = grids.find((each) => each.rows.includes(rows[best]));
  if (!grid) return lines.slice(best - rows.length).join(" ");
  const marked = grid.rows.filter((row) => top && scores[rows.indexOf(row)] >= NEARLY_BEST * top);
  // If every row matches alike, none is the one.
  return { grid, marked: marked.length > 1 && marked.length === grid.rows.length ? [] : marked };
}

/** The marked rows, or else the first, with a neighbour or two. @param {TablePart} part */
export function tableExcerpt({ grid: { header, rows }, marked }) {
  const first = Math.max(Math.min(rows.indexOf(marked[0]) - 1, rows.length - ROWS_SHOWN), 0);
  const shown = rows.filter(
    (row, n) => marked.includes(row) || (n >= first && n < first + ROWS_SHOWN),
  );
  return h(
    "div.table-excerpt",
    drawGrid(header, shown, (row) => marked.includes(row) && "is-marked"),
    shown.length < rows.length &&
      h("p.note", `and ${counted(rows.length - shown.length, "other row")}`),
  );
}

/** @param {string[]} lines @param {string} about */
function scored(lines, about) {
  const held = lines.map(wordsIn);
  const scores = held.map(() => 0);
  for (const word of wordsIn(about)) {
    const holders = held.flatMap((words, place) => (words.has(word) ? [place] : []));
    // A long word in one line tells more than a short one in many.
    for (const place of holders) scores[place] += word.length / holders.length;
  }
  return scores;
}

/** @param {string} line */
function hasWords(line) {
  return /[\p{L}\p{N}]/u.test(line);
}

/** A code such as D-05 also counts whole, as "d05". @param {string} text */
function wordsIn(text) {
  const lower = text.toLowerCase();
  const words = [...WORDS.segment(lower)].filter((each) => each.isWordLike);
  const codes = (lower.match(HYPHENATED) ?? []).map((each) => each.replaceAll("-", ""));
  return new Set([...words.map((each) => each.segment), ...codes]);
}
