// The thresholds as TOML, ready for the config file.

import { field, h, panel, put } from "../parts/dom.js";
import { snippet } from "../parts/snippet.js";
import { withCode } from "../parts/states.js";

/** @param {string} collection @param {string[]} names The thresholds to write.
 * @param {() => void} checkServer */
export function configPanel(collection, names, checkServer) {
  const key = /^[\w-]+$/.test(collection) ? collection : JSON.stringify(collection);
  const scope = h(
    "select",
    { onchange: () => show(latest) },
    h("option", { value: `collections.${key}.routing` }, `Only ${collection}`),
    h("option", { value: "routing" }, "Every collection"),
  );
  const toml = h("div");
  /** @type {Api.Thresholds} */
  let latest = {};

  /** @param {Api.Thresholds} thresholds */
  function show(thresholds) {
    latest = thresholds;
    const lines = [`[${scope.value}]`, ...names.map((name) => `${name} = ${thresholds[name]}`)];
    put(toml, snippet(`${lines.join("\n")}\n`, "the TOML"));
  }

  const advice =
    "Put this in `trivium.toml`, in the folder that the server runs from. Make the file if there is none, and replace these keys if it has them. A running server takes it at once.";
  const element = panel(
    "Keep them",
    h("div.options", field("For", scope)),
    toml,
    h("p.note", withCode(advice)),
    h("div.actions", h("button", { onclick: checkServer }, "Check the server")),
  );
  return { element, show };
}
