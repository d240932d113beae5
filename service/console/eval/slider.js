// One threshold's slider, under bars that show right minus wrong at each of its stops.

import { h, put } from "../parts/dom.js";
import { percent } from "../parts/format.js";
import { figuresAt } from "./sweep.js";

/** @param {Api.ThresholdSweep} sweep @param {string} name
 * @param {(changes: Api.Thresholds) => void} move */
export function slider(sweep, name, move) {
  const steps = sweep.steps[name];
  const input = h("input", {
    type: "range",
    max: steps.length - 1,
    "aria-label": name,
    oninput: () => move({ [name]: steps[input.valueAsNumber] }),
  });
  const value = h("strong.figure");
  const bars = h("div.stops", { "aria-hidden": "true" });
  const best = sweep.figures.net.reduce(
    (/** @type {number} */ most, each) => Math.max(most, each ?? 0),
    0,
  );

  /** @param {Api.Thresholds} thresholds */
  function show(thresholds) {
    input.valueAsNumber = steps.indexOf(thresholds[name]);
    input.ariaValueText = value.textContent = worded(thresholds[name]);
    put(
      bars,
      steps.map((step) => bar({ ...thresholds, [name]: step }, step === thresholds[name])),
    );
  }

  /** @param {Api.Thresholds} thresholds @param {boolean} isCurrent */
  function bar(thresholds, isCurrent) {
    const net = figuresAt(sweep, thresholds)?.net ?? null;
    const title = `${worded(thresholds[name])}: ${percent(net)}`;
    return h(isCurrent ? "span.is-current" : "span", {
      title,
      "--share": Math.max(net ?? 0, 0) / (best || 1),
    });
  }

  const element = h(
    "div.slider",
    { "data-route": name.replace(/_threshold$/, "") },
    h(
      "div.spread",
      h("code", name),
      h("span", h("span.note", `yours: ${worded(sweep.current[name])}`), value),
    ),
    bars,
    input,
    h("p.note", meaningOf(name)),
  );
  return { element, show };
}

/** No probability reaches a threshold above 1. @param {number} threshold */
function worded(threshold) {
  return threshold > 1 ? "never" : String(threshold);
}

/** @param {string} name */
function meaningOf(name) {
  if (name === "min_support") return "A weaker answer escalates, and at the end abstains.";
  return `Lower sends more questions to ${name.replace(/_threshold$/, "")}.`;
}
