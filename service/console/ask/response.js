// A whole response: the answer and what it cites, and behind them how it was reached.

import { routeBadge } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { ago, counted, dollars, dotted, duration, tokens } from "../parts/format.js";
import { remarks } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { mayWrite } from "../shell/role.js";
import { answerOf, supportMeter } from "./answer.js";
import { billPanel } from "./bill.js";
import { computationPanel, hopsPanel } from "./evidence.js";
import { decisionPanel, precedentsPanel, workersPanel } from "./flow-results.js";
import { pathPanel } from "./path.js";
import { flowRoutingPanel, routingPanel } from "./routing.js";
import { sourceList, withExcerpts } from "./sources.js";

/** @import { Content } from "../parts/dom.js" */

const SOURCES_SHOWN = 4;
/** These say how Trivium worked, and nothing about what the answer is worth. */
const WORKINGS = new Set([
  ...["usage_estimated", "context_assumed", "model_fallback", "map_reduce", "no_plan"],
  ...["citation_added", "citation_dropped", "decision_uncalibrated"],
]);

/** The parts, for a screen to arrange.
 * @param {string} collection @param {Api.Response} given @param {string} query
 * @param {Content} [actions] */
export function responseParts(collection, given, query, actions) {
  const sources = withExcerpts(given, given.resolved_query ?? query);
  const warnings = given.warnings.filter(({ code }) => !WORKINGS.has(code));
  const notes = given.warnings.filter(({ code }) => WORKINGS.has(code));
  const response = { ...given, sources, warnings };
  const [cited, others] = [sources.filter((s) => s.cited), sources.filter((s) => !s.cited)];
  return {
    findings: [
      answerPanel(collection, response, actions),
      response.decision && decisionPanel(response.decision),
      precedentsPanel(collection, response.precedents),
      hopsPanel(collection, response),
      sourcesPanel("Sources", collection, cited),
    ],
    evidence: [
      computationPanel(collection, response),
      workersPanel(collection, response),
      pathPanel(collection, response.paths, sources),
      sourcesPanel(cited.length ? "Also read" : "Passages read", collection, others),
    ],
    accounts: [
      response.flow ? flowRoutingPanel(response) : routingPanel(response.routing),
      billPanel(response),
    ],
    notes: remarks(
      "warn",
      notes.map((note) => note.message),
    ),
  };
}

/** The route and the bill on one line. @param {Api.Response} response */
export function inBrief({ route, usage, latency_ms }) {
  const bill = dotted(
    `${tokens(usage)} tokens`,
    dollars(usage.cost_usd),
    duration(latency_ms.total),
  );
  return h("span.brief", routeBadge(route), bill);
}

/** @param {string} title @param {string} collection @param {import("./sources.js").Shown[]} sources */
function sourcesPanel(title, collection, sources) {
  const rest = sources.slice(SOURCES_SHOWN);
  return (
    sources.length > 0 &&
    panel(
      title,
      sourceList(collection, sources.slice(0, SOURCES_SHOWN)),
      rest.length > 0 &&
        h(
          "details",
          h("summary", counted(rest.length, "more passage")),
          sourceList(collection, rest),
        ),
    )
  );
}

/** @param {string} collection @param {Api.Response} response @param {Content} actions */
function answerPanel(collection, response, actions) {
  const { cached, computation, resolved_query, status } = response;
  const review = { href: addressOf(collection, "runs", "reviews") };
  return h(
    "section.card",
    { "aria-label": "Answer" },
    resolved_query && h("p.note", `Understood as “${resolved_query}”`),
    answerOf(collection, response),
    h(
      "div.spread",
      h(
        "div.actions",
        supportMeter(response),
        computation && h("span.note", "Computed from the sources"),
        cached && h("span.note", `From the cache, first answered ${ago(cached.created_at)}`),
      ),
      h(
        "div.actions.small",
        status === "pending_review" && mayWrite() && h("a.button.primary", review, "Review it"),
        actions,
      ),
    ),
  );
}
