// The thresholds, and everything that moves with them.

import { h, panel, put } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { isUnfilteredAdmin } from "../shell/role.js";
import { tradeOffChart } from "./chart.js";
import { configSnippet } from "./config.js";
import { figuresAgainst, routesPanel, verdictPanel } from "./figures.js";
import { slider } from "./slider.js";
import { figuresAt, tunable } from "./sweep.js";

/** @param {string} collection @param {Api.ThresholdSweep} sweep @param {Api.ReportRow[]} rows
 * @param {Api.Thresholds} start
 * @param {{ apply(thresholds: Api.Thresholds): void, outcome: HTMLElement }} server */
export function workbench(collection, sweep, rows, start, { apply, outcome }) {
  let thresholds = sweep.current;
  const names = tunable(sweep);
  const sliders = names.map((name) => slider(sweep, name, move));
  const figures = h("div", { role: "status" });
  const chart = tradeOffChart(sweep, move);
  const config = configSnippet(collection);
  const chosen = () => Object.fromEntries(names.map((name) => [name, thresholds[name]]));
  const applier = h("button.primary", { onclick: () => apply(chosen()) }, "Apply these thresholds");

  /** @param {Api.Thresholds} changes */
  function move(changes) {
    thresholds = { ...thresholds, ...changes };
    const here = figuresAt(sweep, thresholds);
    put(figures, figuresAgainst(here, figuresAt(sweep, sweep.current)));
    chart.mark(here);
    config.show(chosen());
    applier.disabled = !here || names.every((name) => thresholds[name] === sweep.current[name]);
    for (const each of sliders) each.show(thresholds);
  }

  const { tuning, current } = sweep;
  const presets = h(
    "div.actions",
    tuning && h("button", { onclick: () => move(tuning.best) }, "Use the best"),
    h("button", { onclick: () => move(current) }, "Back to yours"),
  );
  const caution =
    tuning?.is_gain === false &&
    h("p.note", "Tuning did no better on held-out questions, so a gain here may be chance.");
  move(Object.fromEntries(Object.entries(start).filter(([n, at]) => sweep.steps[n].includes(at))));
  return h(
    "div.workbench",
    h("section.card.readout", { "aria-label": "Figures" }, figures),
    h(
      "div.stack.controls",
      panel(
        "Thresholds",
        h(
          "p.note",
          `${counted(sweep.questions, "question")}, replayed. The bars show right minus wrong at each stop.`,
        ),
        sliders.map((each) => each.element),
        presets,
        caution,
        isUnfilteredAdmin() && [applier, outcome],
        config.element,
      ),
    ),
    h("div.stack.findings", chart.element, verdictPanel(sweep), routesPanel(rows)),
  );
}
