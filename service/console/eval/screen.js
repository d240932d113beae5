// Eval: load an eval's records, and move the thresholds to see what they would have done.

import { h, put } from "../parts/dom.js";
import { dropZone } from "../parts/drop-zone.js";
import { counted } from "../parts/format.js";
import { errorState, report, tell } from "../parts/states.js";
import { get, post } from "../shell/api.js";
import { guide } from "./guide.js";
import { readReport } from "./report.js";
import { workbench } from "./workbench.js";

/** @typedef {Awaited<ReturnType<typeof readReport>>} Report */

/** @param {string} collection */
export function evalScreen(collection) {
  const element = h("div.stack");
  const status = h("div", { role: "status" });
  const words = {
    title: "Drop an eval's folder here",
    hint: "The one that it wrote, or just its records.jsonl. Nothing is stored, and no model is called.",
  };
  const zone = dropZone(words, open);
  /** @type {{ results: Report, sweep: Api.ThresholdSweep, chosen(): Api.Thresholds } | null} */
  let loaded = null;

  /** @param {import("../parts/drop-zone.js").Picked[]} picked */
  async function open(picked) {
    put(status, h("p.note.working", "Replaying every question at every threshold…"));
    try {
      await replay(await readReport(picked));
      element.querySelector("input")?.focus({ preventScroll: true });
    } catch (error) {
      put(status, errorState(error));
    }
  }

  /** @param {Report} results @param {Api.Thresholds} [start] */
  async function replay(results, start = {}) {
    /** @type {Api.ThresholdSweep} */
    const sweep = await post("tune", { collection, records: results.records });
    const bench = workbench(collection, sweep, results.rows, start, () => followServer(true));
    loaded = { results, sweep, chosen: bench.chosen };
    put(element, heading(results.name, sweep), bench.element);
  }

  /** Thresholds that have been pasted into the config become "yours".
   * @param {boolean} [wasAsked] */
  function followServer(wasAsked) {
    const shown = loaded;
    return report(async () => {
      if (!shown) return;
      const { current, config_error } = await get("thresholds", { collection });
      if (shown !== loaded) return;
      if (config_error) throw new Error(`${config_error} The earlier thresholds still hold.`);
      const chosen = shown.chosen();
      const hasChanged = differing(shown.sweep.current, current).length > 0;
      if (hasChanged) await replay(shown.results, chosen);
      const untaken = differing(chosen, current);
      if (untaken.length && wasAsked) throw notTaken(untaken, current);
      if (!untaken.length && (wasAsked || hasChanged)) tell("The server has these thresholds.");
    });
  }

  /** @param {string} name @param {Api.ThresholdSweep} sweep */
  function heading(name, { questions }) {
    const about = `${counted(questions, "question")}, replayed with the rules of ${collection}. Figures are means for a question.`;
    return h(
      "header.spread",
      h("div", h("h2.title", name), h("p.note", about)),
      h("button", { onclick: start }, "Load another"),
    );
  }

  function start() {
    loaded = null;
    put(status);
    put(element, h("div.columns.aside-first", h("div.stack", zone, status), guide(collection)));
  }

  start();
  return { element, show: () => void followServer() };
}

/** @param {Api.Thresholds} wanted @param {Api.Thresholds} current */
function differing(wanted, current) {
  return Object.keys(wanted).filter((name) => wanted[name] !== current[name]);
}

/** @param {string[]} names @param {Api.Thresholds} current */
function notTaken(names, current) {
  const held = names.map((name) => `\`${name} = ${current[name]}\``).join(", ");
  return new Error(
    `The server hasn't taken these thresholds: it has ${held}. Save them in its \`trivium.toml\`, and check that no variable or table for this collection overrides them.`,
  );
}
