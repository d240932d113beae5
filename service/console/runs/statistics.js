// Drift between two periods, and how often each flow's branches are taken.

import { routeBadge, statusBadge } from "../parts/badges.js";
import { field, h, panel } from "../parts/dom.js";
import { counted, dollars, duration, percent, probability, whole } from "../parts/format.js";
import { table } from "../parts/lists.js";
import { emptyState, load } from "../parts/states.js";
import { get } from "../shell/api.js";
import { branchLine, flowChart } from "./flow-chart.js";

const PERIODS = [1, 7, 30, 90]; // days
const USUAL_PERIOD = 7;

/** @typedef {{ label: string, measure?: string, of(period: Api.Period): import("../parts/dom.js").Content }} Row */

/** @type {Row[]} */
const ROWS = [
  { label: "Runs", of: (period) => whole(period.runs) },
  { label: "Routes", measure: "route_mix", of: routeMix },
  mean("Support", "support", probability),
  mean("Tokens", "tokens", whole),
  mean("Cost", "cost_usd", dollars),
  mean("Time", "latency_ms", duration),
];

/** @param {string} collection */
export function statistics(collection) {
  const days = h(
    "select",
    { onchange: show },
    PERIODS.map((value) =>
      h("option", { value, selected: value === USUAL_PERIOD }, counted(value, "day")),
    ),
  );
  const body = h("div.stack");

  function show() {
    const fetch = () => get("runs/stats", { collection, days: days.value });
    load(body, fetch, (/** @type {Api.RunStats} */ stats) =>
      stats.coverage.length
        ? [
            driftPanel(stats),
            h(
              "div.coverage",
              stats.coverage.toSorted((a, b) => b.runs - a.runs).map(coveragePanel),
            ),
          ]
        : emptyState(
            "No runs in these periods",
            h("p", "Ask some questions, or look further back."),
          ),
    );
  }

  const header = h(
    "div.spread.options",
    h("p.note", "The latest period against the one before it, and the branches taken over both."),
    field("Period", days),
  );
  return { element: h("div.stack", header, body), show };
}

/** @param {Api.RunStats} stats */
function driftPanel({ current, previous, drift }) {
  /** @param {Row} row */
  function verdict({ measure }) {
    const found = drift.find((each) => each.measure === measure);
    return found?.has_drifted && h("p", statusBadge("drifted"));
  }

  return panel(
    "Drift",
    table(
      [
        { heading: "", cell: (row) => [row.label, verdict(row)], kind: "heading" },
        { heading: "Before", cell: (row) => row.of(previous) },
        { heading: "Latest", cell: (row) => row.of(current) },
      ],
      ROWS,
    ),
    h("p.note", inWords(drift)),
  );
}

/** @param {Api.RunStats["drift"]} drift */
function inWords(drift) {
  if (drift.some((each) => each.has_drifted))
    return "The marked changes are unlikely to be chance.";
  if (drift.some((each) => each.p_value !== null))
    return "Nothing has changed by more than chance would.";
  return "Each period needs ten runs before a change can be told from chance.";
}

/** @param {Api.Coverage} coverage */
function coveragePanel({ flow, runs, branches }) {
  const [taken, never] = [branches.filter((b) => b.taken), branches.filter((b) => !b.taken)];
  /** @param {Api.CountedBranch} branch */
  const row = (branch) =>
    h(
      "li.branch",
      h("div", branchLine(branch)),
      branch.taken > 0 && h("span.figure", whole(branch.taken)),
    );
  return panel(
    flow ? `${flow.name}, version ${flow.version}` : "The default pipeline",
    h(
      "div.flow",
      flowChart(branches, branches[0].source),
      h(
        "div.stack",
        h(
          "strong",
          `${counted(runs, "run")} took ${taken.length} of ${counted(branches.length, "branch", "branches")}`,
        ),
        h("ul.rows", taken.map(row)),
        never.length > 0 &&
          h("details", h("summary", `${never.length} never taken`), h("ul.rows", never.map(row))),
      ),
    ),
  );
}

/** @param {string} label @param {string} measure @param {(value: number | null) => string} show
 * @returns {Row} */
function mean(label, measure, show) {
  return { label, measure, of: (period) => (period.runs ? show(period.means[measure]) : "–") };
}

/** @param {Api.Period} period */
function routeMix({ routes }) {
  const shares = Object.entries(routes).map(([route, share]) =>
    h("span.key", routeBadge(route), percent(share, 0)),
  );
  return shares.length ? h("div.legend", shares) : "–";
}
