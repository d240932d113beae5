// The line of a passage that bears most on some words.

import { h } from "./dom.js";
import { dotted } from "./format.js";

const WORDS = new Intl.Segmenter(undefined, { granularity: "word" });
const LINE_OR_SENTENCE = /\n+|(?<=[.?!]) (?=\p{Lu})|(?<=[。？！])/u;
const TABLE_HEADER = /^\|.*\n\|[-:| ]+$/gm;
const RECORD = /^[^:;]+: [^;]*; [^:;]+: /; // as a sheet's row is written
const BULLET_OR_BOLD = /^[ \t]*[-*] |\*\*/gm;
const LONGEST_READ = 4000; // characters

/** @param {string} passage @param {string} about */
export function excerpt(passage, about) {
  const body = passage.slice(0, LONGEST_READ).replace(TABLE_HEADER, "").replace(BULLET_OR_BOLD, "");
  const lines = body.split(LINE_OR_SENTENCE).filter(hasWords);
  const held = lines.map(wordsIn);
  const scores = held.map(() => 0);
  for (const word of wordsIn(about)) {
    const holders = held.flatMap((words, place) => (words.has(word) ? [place] : []));
    // A long word in one line tells more than a short one in many.
    for (const place of holders) scores[place] += word.length / holders.length;
  }
  const best = scores.indexOf(Math.max(...scores));
  const [first = "", ...rest] = lines.slice(best);
  if (first.startsWith("|")) return h("p.excerpt", asRow(first));
  return h("p.excerpt", RECORD.test(first) ? first : [first, ...rest].join(" "));
}

/** @param {string} line */
function hasWords(line) {
  return /[\p{L}\p{N}]/u.test(line);
}

/** @param {string} text */
function wordsIn(text) {
  const words = [...WORDS.segment(text.toLowerCase())].filter((each) => each.isWordLike);
  return new Set(words.map((each) => each.segment));
}

/** @param {string} line A Markdown table's. */
function asRow(line) {
  const cells = line.split("|").map((cell) => cell.trim());
  return dotted(...cells);
}
