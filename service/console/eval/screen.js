// Eval: run questions on every route, and tune the thresholds on what came back.

import { h, put } from "../parts/dom.js";
import { chooser, takeDrops } from "../parts/drop-zone.js";
import { errorState } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { post } from "../shell/api.js";
import { mayRunEvals } from "../shell/role.js";
import { evalForm } from "./form.js";
import { evalJob, evalList } from "./jobs.js";
import { isReport, readReport } from "./report.js";
import { backToEvals, tuner } from "./tuner.js";

/** @import { Picked } from "../parts/drop-zone.js" */

const LOADED = "loaded"; // in the address, in place of an eval's id

/** @param {string} collection */
export function evalScreen(collection) {
  const element = h("div.stack");
  const status = h("div", { role: "status" });
  const [form, list] = [evalForm(collection), evalList(collection)];
  const loader = h(
    "section.card",
    { "aria-label": "A report" },
    h("h2", "Or load a report from the command line"),
    h(
      "p.note",
      "Drop the folder that ",
      h("code", "trivium eval"),
      " wrote on this page. No model is called.",
    ),
    h(
      "div.actions",
      chooser("Choose a folder", { webkitdirectory: true }, open),
      chooser("Choose records.jsonl", { name: "records" }, open),
    ),
    status,
  );
  const home = mayRunEvals()
    ? h("div.columns.aside-first", h("div.stack", form.element, loader), list.element)
    : h(
        "div.stack",
        h("p.note", "Running an eval takes an admin with no filter and no daily limit."),
        loader,
      );
  takeDrops(home, (picked) =>
    isReport(picked) || !mayRunEvals() ? open(picked) : form.take(picked[0].file),
  );
  /** @type {HTMLElement | null} */
  let loaded = null;

  /** @param {Picked[]} picked */
  async function open(picked) {
    put(status, h("p.note.working", "Replaying every question at every threshold…"));
    try {
      const { name, records, rows } = await readReport(picked);
      const replay = () => post("tune", { collection, records });
      const bench = tuner(collection, await replay(), rows, replay);
      loaded = h("div.stack", h("header", backToEvals(collection), h("h2.title", name)), bench);
      put(status);
      location.hash = addressOf(collection, "eval", LOADED);
    } catch (error) {
      put(status, errorState(error));
    }
  }

  /** @param {string[]} path */
  function show([id]) {
    if (id === LOADED)
      return loaded ? put(element, loaded) : location.replace(addressOf(collection, "eval"));
    if (id) return put(element, evalJob(collection, id));
    put(element, home);
    if (mayRunEvals()) list.show();
  }

  return { element, show, refresh: list.refresh };
}
