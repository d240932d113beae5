// Why a route was taken: each one's probability against its threshold, and the attempts.

import { routeBadge } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { probability } from "../parts/format.js";

const LADDER = ["vector", "graph", "long_context"];

/** A flow judges support by its own thresholds, and workers with questions are routed by theirs.
 * @param {Api.Response} response */
export function flowRoutingPanel({ routing, workers }) {
  const { min_support, ...thresholds } = routing.thresholds;
  const isSplit = workers.some(({ status }) => status === "answered" || status === "abstained");
  const unused = isSplit && { probabilities: {}, reason: "" };
  return routingPanel({ ...routing, thresholds, ...unused }, true);
}

/** @param {Api.Routing} routing @param {boolean} [isFlow] Its attempts may have run at once. */
export function routingPanel({ probabilities, thresholds, reason, attempts }, isFlow) {
  if (!attempts.length && !reason) return null;
  const chosen = attempts[0]?.route;
  const gauges = Object.entries(asJudged(probabilities, thresholds)).map(([route, value]) =>
    gauge(route, value, thresholds[route], route === chosen && !isFlow),
  );
  return panel(
    "Route",
    attempts.length > 0 &&
      h(
        isFlow ? "ul.attempts" : "ol.attempts",
        { "aria-label": "Attempts" },
        attempts.map((each) => attempt(each, thresholds.min_support)),
      ),
    gauges.length > 0 && [
      h("ul.gauges.probabilities", gauges),
      "graph" in thresholds &&
        h("p.note.legend", h("span.tick"), "The threshold that a route must reach"),
    ],
    reason !== "" && h("p.reason", reason),
  );
}

/** Unless `global` or `facts` wins, the others face their thresholds with their shares of the rest.
 * @param {Record<string, number>} probabilities @param {Record<string, number>} thresholds */
function asJudged(probabilities, thresholds) {
  const others = Object.keys(probabilities).filter((route) => !LADDER.includes(route));
  const total = LADDER.reduce((sum, route) => sum + probabilities[route], 0);
  const otherWins = others.some((route) => probabilities[route] >= thresholds[route]);
  if (!total || otherWins) return probabilities;
  const shares = LADDER.map((route) => [route, probabilities[route] / total]);
  return { ...probabilities, ...Object.fromEntries(shares) };
}

/** @param {string} route @param {number} value @param {number | undefined} threshold
 * @param {boolean} isChosen */
function gauge(route, value, threshold, isChosen) {
  return h(
    isChosen ? "li.is-chosen" : "li",
    { "data-route": route },
    h("span", route),
    h(
      "span.track",
      h("span.fill", { "--share": value }),
      threshold !== undefined && h("span.tick", { "--share": Math.min(threshold, 1) }),
    ),
    h("span.figure", probability(value), h("span.note", against(value, threshold))),
  );
}

/** @param {Api.Routing["attempts"][0]} attempt @param {number | undefined} minSupport */
function attempt({ route, support }, minSupport) {
  const judged =
    support !== null && `support ${probability(support)}${against(support, minSupport)}`;
  return h("li", routeBadge(route), judged && h("span.note", judged));
}

/** @param {number} value @param {number | undefined} threshold */
function against(value, threshold) {
  if (threshold === undefined) return "";
  return ` ${value >= threshold ? "≥" : "<"} ${probability(threshold)}`;
}
