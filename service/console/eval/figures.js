// An eval's figures in words and tables.

import { routeBadge, stats } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { dollars, duration, percent, whole } from "../parts/format.js";
import { table } from "../parts/lists.js";
import { remarks, withCode } from "../parts/states.js";

/** @typedef {{ key: keyof Api.Figures, label: string, show(value: number | null): string,
 *   showChange?(size: number): string }} Measure */

/** @type {Measure[]} */
const MEASURES = [
  {
    key: "net",
    label: "Right minus wrong",
    show: percent,
    showChange: (size) => `${points(size)} points`,
  },
  {
    key: "accuracy",
    label: "Accuracy",
    show: percent,
    showChange: (size) => `${points(size)} points`,
  },
  { key: "tokens", label: "Tokens", show: whole },
  { key: "latency_ms", label: "Latency", show: duration },
  { key: "cost_usd", label: "Cost", show: dollars },
];

/** @param {Api.Figures | null} figures @param {Api.Figures | null} yours */
export function figuresAgainst(figures, yours) {
  if (!figures) {
    const advice =
      "These thresholds need a route that the eval didn't run. Run an eval on every route to see them.";
    return h("p.notice.warn", advice);
  }
  return stats(
    MEASURES.map((measure) => [
      measure.label,
      measure.show(figures[measure.key]),
      change(measure, figures[measure.key], yours?.[measure.key] ?? null),
    ]),
  );
}

/** What `trivium tune` would say. @param {Api.ThresholdSweep} sweep */
export function verdictPanel({ tuning, declined }) {
  const title = "On questions that it didn't tune on";
  if (!tuning) return panel("No best is named", h("p", withCode(declined ?? "")));
  const { before, after, changes, notes, is_gain } = tuning;
  const { low, high } = changes.net;
  const verdict = is_gain
    ? `Tuning gains. The 95% interval of the change in right minus wrong is ${points(low)} to ${points(high)} points.`
    : "Your thresholds stand: no others did better on held-out questions.";
  return panel(
    title,
    h("p", verdict),
    table(
      [
        { heading: "", cell: (row) => row.name },
        ...MEASURES.map(({ key, label, show }) => ({
          heading: label,
          cell: (/** @type {Api.Figures & { name: string }} */ row) => show(row[key]),
          kind: "figure",
        })),
      ],
      [
        { name: "Yours", ...before },
        { name: "Tuned", ...after },
      ],
    ),
    h(
      "p.note",
      "The best is the cheapest within one point of the highest right minus wrong. The figures above flatter it, so expect these on new questions.",
    ),
    remarks("warn", notes),
  );
}

/** @param {Api.ReportRow[]} rows */
export function routesPanel(rows) {
  const overall = rows.filter((row) => row.type === "all");
  if (!overall.length) return null;
  const hasSuites = new Set(overall.map((row) => row.suite)).size > 1;
  return panel(
    "Each route, as it ran",
    table(
      [
        {
          heading: "Route",
          cell: (row) => [routeBadge(row.route), hasSuites && h("p.note", row.suite)],
        },
        { heading: "Accuracy", cell: (row) => percent(row.accuracy), kind: "figure" },
        { heading: "Recall@5", cell: (row) => percent(row.recall_at_5), kind: "figure minor" },
        { heading: "Tokens", cell: tokensOf, kind: "figure" },
        {
          heading: "Median time",
          cell: (row) => duration(row.latency_p50_ms),
          kind: "figure minor",
        },
      ],
      overall,
    ),
  );
}

/** @param {Measure} measure @param {number | null} value @param {number | null} yours */
function change({ key, show, showChange = show }, value, yours) {
  if (value === null || yours === null) return null;
  if (show(value) === show(yours)) return "no change";
  const isBetter = ["net", "accuracy"].includes(key) ? value > yours : value < yours;
  const size = showChange(Math.abs(value - yours));
  return h(isBetter ? "span.better" : "span.worse", `${value > yours ? "+" : "−"}${size}`);
}

/** @param {number} share */
function points(share) {
  return (share * 100).toFixed(1).replace("-", "−");
}

/** @param {Api.ReportRow} row */
function tokensOf({ prompt_tokens: prompt, completion_tokens: completion }) {
  return whole(prompt === null || completion === null ? null : prompt + completion);
}
