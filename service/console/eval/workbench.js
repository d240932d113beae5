// The thresholds, and everything that moves with them.

import { h, panel, put } from "../parts/dom.js";
import { tradeOffChart } from "./chart.js";
import { configPanel } from "./config.js";
import { figuresAgainst, routesPanel, verdictPanel } from "./figures.js";
import { slider } from "./slider.js";
import { figuresAt, tunable } from "./sweep.js";

/** @param {string} collection @param {Api.ThresholdSweep} sweep @param {Api.ReportRow[]} rows
 * @param {Api.Thresholds} start @param {() => void} checkServer */
export function workbench(collection, sweep, rows, start, checkServer) {
  let thresholds = sweep.current;
  const names = tunable(sweep);
  const sliders = names.map((name) => slider(sweep, name, move));
  const figures = h("div", { role: "status" });
  const chart = tradeOffChart(sweep, move);
  const config = configPanel(collection, names, checkServer);

  /** @param {Api.Thresholds} changes */
  function move(changes) {
    thresholds = { ...thresholds, ...changes };
    const here = figuresAt(sweep, thresholds);
    put(figures, figuresAgainst(here, figuresAt(sweep, sweep.current)));
    chart.mark(here);
    config.show(thresholds);
    for (const each of sliders) each.show(thresholds);
  }

  const { tuning, current } = sweep;
  const presets = h(
    "div.actions",
    tuning &&
      h(
        tuning.is_gain ? "button.primary" : "button",
        { onclick: () => move(tuning.best) },
        "Use the best",
      ),
    h("button", { onclick: () => move(current) }, "Back to yours"),
  );
  const caution =
    tuning?.is_gain === false &&
    h("p.note", "Tuning did no better on held-out questions, so a gain here may be chance.");
  move(Object.fromEntries(Object.entries(start).filter(([n, at]) => sweep.steps[n].includes(at))));
  const element = h(
    "div.workbench",
    h("section.card.readout", { "aria-label": "Figures" }, figures),
    h(
      "div.stack.controls",
      panel(
        "Thresholds",
        h("p.note", "The bars show right minus wrong at each stop."),
        sliders.map((each) => each.element),
        presets,
        caution,
      ),
      config.element,
    ),
    h("div.stack.findings", chart.element, verdictPanel(sweep), routesPanel(rows)),
  );
  /** Those in the TOML. @returns {Api.Thresholds} */
  const chosen = () => Object.fromEntries(names.map((name) => [name, thresholds[name]]));
  return { element, chosen };
}
