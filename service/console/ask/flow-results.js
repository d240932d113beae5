// What a response may hold besides its answer: a decision, workers' conclusions and precedents.

import { routeBadge, statusBadge } from "../parts/badges.js";
import { withCitations, withoutMarks } from "../parts/citations.js";
import { h, panel } from "../parts/dom.js";
import { probability } from "../parts/format.js";
import { addressOfRun } from "../shell/address.js";
import { isAdmin } from "../shell/role.js";

/** @param {Api.Decision} decision */
export function decisionPanel({ choice, probabilities, decided_by, is_calibrated }) {
  const gauges = Object.entries(probabilities).map(([option, value]) =>
    h(
      option === choice ? "li.is-chosen" : "li",
      h("span", option),
      h("span.track", h("span.fill", { "--share": value })),
      h("span.figure", probability(value)),
    ),
  );
  const trust = gauges.length ? `, ${is_calibrated ? "calibrated" : "not calibrated"}` : "";
  return panel(
    "Decision",
    h("p", h("strong", choice), h("span.note", ` by ${decided_by}${trust}`)),
    gauges.length > 0 && h("ul.gauges.probabilities", gauges),
  );
}

/** @param {string} collection @param {Api.Response} response */
export function workersPanel(collection, { workers, sources }) {
  /** @param {Api.Worker} worker */
  const row = ({ name, question, route, status, conclusion, error }) =>
    h(
      "li.worker",
      h("div.actions", h("span.note", name), routeBadge(route), statusBadge(status)),
      h("strong", question),
      conclusion && h("p", withCitations(collection, conclusion, sources)),
      error && h("p.note", error),
    );
  return workers.length > 0 && panel("Workers", h("ul.rows", workers.map(row)));
}

/** @param {string} collection @param {Api.Precedent[]} precedents */
export function precedentsPanel(collection, precedents) {
  const rows = precedents.map(({ run_id, query, answer }) =>
    h(
      "li",
      isAdmin() // it may be another key's
        ? h("a.link", { href: addressOfRun(collection, run_id) }, query)
        : h("strong", query),
      h("p.excerpt", withoutMarks(answer)),
    ),
  );
  return rows.length > 0 && panel("Approved before", h("ul.rows", rows));
}
