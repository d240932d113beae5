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
  /** @type {{ results: Report, survey: Api.Survey } | null} */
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

  /** @param {Report} results */
  async function replay(results) {
    /** @type {Api.Survey} */
    const survey = await post("tune", { collection, records: results.records });
    loaded = { results, survey };
    const bench = workbench(collection, survey, results.rows, () => followServer(true));
    put(element, heading(results.name, survey), bench);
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
      if (Object.keys(current).some((name) => current[name] !== shown.survey.current[name])) {
        await replay(shown.results);
        tell("The server has taken the new thresholds.");
      } else if (wasAsked) tell("The server has the thresholds marked “yours”.");
    });
  }

  /** @param {string} name @param {Api.Survey} survey */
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
