// Small labels: a route in its colour, a status, a fact, and a row of headline figures.

import { h } from "./dom.js";

/** @import { Content } from "./dom.js" */

/** @param {string} route */
export function routeBadge(route) {
  return h("span.route", { "data-route": route }, route);
}

/** @param {string} status */
export function statusBadge(status) {
  return h("span.status", { "data-status": status }, status.replaceAll("_", " "));
}

/** @param {Api.Feedback} feedback */
export function verdictBadge({ verdict, answer }) {
  return statusBadge(verdict === "approved" && answer ? "corrected" : verdict);
}

/** @param {{ head: string, relation: string, tail: string }} fact */
export function factOf({ head, relation, tail }) {
  return h("span", head, h("span.relation", ` · ${relation} → `), tail);
}

/** @param {[label: string, value: Content, remark?: Content][]} figures */
export function stats(figures) {
  return h(
    "dl.stats",
    figures.map(([label, value, remark]) =>
      h("div", h("dt", label), h("dd", [value]), remark && h("dd.note", [remark])),
    ),
  );
}
