// The workbench over one eval's results, and the button that makes its thresholds the server's.

import { h, put } from "../parts/dom.js";
import { errorState, remarks } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { post } from "../shell/api.js";
import { workbench } from "./workbench.js";

/** @param {string} collection @param {Api.ThresholdSweep} first @param {Api.ReportRow[]} rows
 * @param {() => Promise<Api.ThresholdSweep>} replay Against the thresholds that hold by then. */
export function tuner(collection, first, rows, replay) {
  const element = h("div");
  const outcome = h("div.stack", { role: "status", tabindex: -1 });
  let sweep = first;
  let isApplying = false;

  /** @param {Api.Thresholds} start */
  function draw(start) {
    put(element, workbench(collection, sweep, rows, start, { apply, outcome }));
  }

  /** @param {Api.Thresholds} thresholds @param {boolean} [isUndoing] */
  async function apply(thresholds, isUndoing) {
    if (isApplying) return;
    isApplying = true;
    const before = Object.fromEntries(
      Object.keys(thresholds).map((name) => [name, sweep.current[name]]),
    );
    put(outcome, h("p.note.working", "Applying…"));
    try {
      const { notes } = await post("thresholds", { collection, thresholds });
      const undo = h("button", { onclick: () => apply(before, true) }, "Undo");
      const news = isUndoing ? "The earlier thresholds are back." : `Applied to ${collection}.`;
      put(outcome, h("p.notice.good", news, !isUndoing && undo), remarks("warn", notes));
    } catch (error) {
      put(outcome, errorState(error));
      isApplying = false;
      return;
    }
    try {
      sweep = await replay();
      draw(thresholds);
      outcome.focus({ preventScroll: true });
    } catch (error) {
      outcome.append(errorState(error)); // they apply all the same
    }
    isApplying = false;
  }

  draw(sweep.tuning?.is_gain ? sweep.tuning.best : {});
  return element;
}

/** @param {string} collection */
export function backToEvals(collection) {
  return h("a.back", { href: addressOf(collection, "eval") }, "All evals");
}
