// A whole response: the answer and its evidence, beside the route and the bill.

import { withCitations, withoutMarks } from "../parts/citations.js";
import { h, panel } from "../parts/dom.js";
import { dotted, probability } from "../parts/format.js";
import { remarks } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { mayWrite } from "../shell/role.js";
import { billPanel } from "./bill.js";
import { evidencePanels } from "./evidence.js";
import { decisionPanel, precedentsPanel, workersPanel } from "./flow-results.js";
import { flowRoutingPanel, routingPanel } from "./routing.js";

/** @import { Content } from "../parts/dom.js" */

const SHORT_ANSWER = 60; // characters. A name or a figure is set large
const WITHOUT_ANSWER = new Map([
  ["answered", "The answer has been erased."],
  ["abstained", "I can't answer that from these documents."],
  ["retrieved", "Only the sources were asked for."],
  ["pending_review", "The answer is waiting for a person's review."],
  ["failed", "The query failed."],
]);

/** @param {string} collection @param {Api.Response} response @param {string} query
 * @param {{ actions?: Content, main?: Content, aside?: Content }} extras The screen's own parts. */
export function responsePanels(collection, response, query, { actions, main, aside }) {
  const about = `${query} ${withoutMarks(response.answer ?? "")}`;
  return layOut(
    [
      answerPanel(collection, response, actions),
      precedentsPanel(collection, response.precedents),
      workersPanel(collection, response),
      main,
      evidencePanels(collection, response, about),
    ],
    [
      aside,
      response.decision && decisionPanel(response.decision),
      response.flow ? flowRoutingPanel(response) : routingPanel(response.routing),
      billPanel(response),
    ],
  );
}

/** @param {Content} main @param {Content} aside */
export function layOut(main, aside) {
  return h("div.columns", h("div.stack", [main]), h("div.stack", [aside]));
}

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

/** @param {Api.Response} response */
export function supportOf({ answer, routing }) {
  return answer === null ? null : (routing.attempts.at(-1)?.support ?? null);
}

/** A computed answer's first line is the result, and the rest says how it was worked out.
 * @param {string} collection @param {string} answer @param {Api.Response} response */
function paragraphs(collection, answer, { sources, computation }) {
  const [lead, ...rest] = computation ? answer.split("\n") : [answer];
  const isShort = lead.length <= SHORT_ANSWER && !lead.includes("\n");
  return [
    h(isShort ? "p.answer.is-short" : "p.answer", withCitations(collection, lead, sources)),
    rest.map((line) => h("p", withCitations(collection, line, sources))),
  ];
}

/** @param {string} collection @param {Api.Response} response @param {Content} actions */
function answerPanel(collection, response, actions) {
  const { answered_by, computation, resolved_query, status } = response;
  const support = supportOf(response);
  const byline = [
    answered_by && (computation ? "Computed from tables" : `Answered by ${answered_by}`),
    support !== null && `support ${probability(support)}`,
  ];
  const review = { href: addressOf(collection, "runs", "reviews") };
  return panel(
    "Answer",
    resolved_query && h("p.note", `Understood as “${resolved_query}”`),
    answerOf(collection, response),
    h(
      "div.spread",
      h("span.note", dotted(...byline)),
      h(
        "div.actions.small",
        status === "pending_review" && mayWrite() && h("a.button.primary", review, "Review it"),
        actions,
      ),
    ),
  );
}
