// The thresholds as TOML, for a config file that is kept somewhere else.

import { h, put } from "../parts/dom.js";
import { snippet } from "../parts/snippet.js";

/** @param {string} collection */
export function configSnippet(collection) {
  const key = /^[\w-]+$/.test(collection) ? collection : JSON.stringify(collection);
  const toml = h("div");

  /** @param {Api.Thresholds} thresholds */
  function show(thresholds) {
    const lines = Object.entries(thresholds).map(([name, value]) => `${name} = ${value}\n`);
    put(toml, snippet(`[collections.${key}.routing]\n${lines.join("")}`, "the TOML"));
  }

  return { element: h("details", h("summary", "As TOML, for the config file"), toml), show };
}
