// An answer's words, its warnings, and how far it can be trusted.

import { withCitations } from "../parts/citations.js";
import { h } from "../parts/dom.js";
import { percent } from "../parts/format.js";
import { remarks } from "../parts/states.js";

const REVIEWER = "review";
const SHORT_ANSWER = 60; // characters. A name or a figure is set large
const WITHOUT_ANSWER = new Map([
  ["answered", "The answer has been erased."],
  ["abstained", "I can't answer that from these documents."],
  ["retrieved", "Only the sources were asked for."],
  ["pending_review", "The answer is waiting for a person's review."],
  ["failed", "This question wasn't answered."],
]);
// Support estimates the probability that an answer is right. The bands are set, not learned.
const LEVELS = [
  { from: 0.8, name: "high", label: "Well supported" },
  { from: 0.65, name: "medium", label: "Fairly well supported" },
  { from: 0, name: "low", label: "Weakly supported: check the sources" },
];

/** @param {string} collection @param {Api.Response} response */
export function answerOf(collection, response) {
  const { answer, status, warnings } = response;
  return [
    answer === null
      ? h("p.answer.is-absent", WITHOUT_ANSWER.get(status) ?? status)
      : paragraphs(collection, answer, response),
    remarks(
      "warn",
      warnings.map((warning) => warning.message),
    ),
  ];
}

/** That of themes says only that they are quoted faithfully, and a reviewer's words have none.
 * @param {Api.Response} response */
export function supportOf({ answer, answered_by, route, routing }) {
  if (answer === null || answered_by === REVIEWER || route === "global") return null;
  return routing.attempts.at(-1)?.support ?? null;
}

/** @param {Api.Response} response */
export function supportMeter(response) {
  if (response.answered_by === REVIEWER) return h("span.support", "Written by a reviewer");
  const level = levelOf(response);
  const title = `An estimated ${percent(supportOf(response), 0)} chance of being right`;
  return (
    level &&
    h(
      "span.support",
      { "data-support": level.name, title },
      h("span.bars", h("i"), h("i"), h("i")),
      level.label,
    )
  );
}

/** @param {Api.Response} response */
function levelOf(response) {
  const support = supportOf(response);
  return support === null ? undefined : LEVELS.find(({ from }) => support >= from);
}

/** A computed answer's first line is the result, and the rest says how it was worked out.
 * @param {string} collection @param {string} answer @param {Api.Response} response */
function paragraphs(collection, answer, response) {
  const { sources, computation } = response;
  const [lead, ...rest] = computation ? answer.split("\n") : [answer];
  const level = levelOf(response)?.name;
  const isLarge = lead.length <= SHORT_ANSWER && !lead.includes("\n") && level !== "low";
  return [
    h(
      isLarge ? "p.answer.is-short" : "p.answer",
      { "data-support": level },
      withCitations(collection, lead, sources),
    ),
    rest.map((line) => h("p", withCitations(collection, line, sources))),
  ];
}
