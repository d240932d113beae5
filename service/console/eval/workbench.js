// The thresholds, and everything that moves with them.

import { h, panel, put } from "../parts/dom.js";
import { tradeOffChart } from "./chart.js";
import { configPanel } from "./config.js";
import { figuresAgainst, routesPanel, verdictPanel } from "./figures.js";
import { slider } from "./slider.js";
import { figuresAt, tunable } from "./survey.js";

/** @param {string} collection @param {Api.Survey} survey @param {Api.ReportRow[]} rows
 * @param {Api.Thresholds} start @param {() => void} checkServer */
export function workbench(collection, survey, rows, start, checkServer) {
  let thresholds = survey.current;
  const names = tunable(survey);
  const sliders = names.map((name) => slider(survey, name, move));
  const figures = h("div", { role: "status" });
  const chart = tradeOffChart(survey, move);
  const config = configPanel(collection, names, checkServer);

  /** @param {Api.Thresholds} changes */
  function move(changes) {
    thresholds = { ...thresholds, ...changes };
    const here = figuresAt(survey, thresholds);
    put(figures, figuresAgainst(here, figuresAt(survey, survey.current)));
    chart.mark(here);
    config.show(thresholds);
    for (const each of sliders) each.show(thresholds);
  }

  const { tuning, current } = survey;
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
  move(Object.fromEntries(Object.entries(start).filter(([n, at]) => survey.steps[n].includes(at))));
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
    h("div.stack.findings", chart.element, verdictPanel(survey), routesPanel(rows)),
  );
  /** Those in the TOML. @returns {Api.Thresholds} */
  const chosen = () => Object.fromEntries(names.map((name) => [name, thresholds[name]]));
  return { element, chosen };
}
