// Runs: what was asked and how it went, the reviews that wait, and the branches that runs take.

import { h } from "../parts/dom.js";
import { tabs } from "../parts/lists.js";
import { putKeepingFocus } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { inspector } from "./inspector.js";
import { runList } from "./list.js";
import { reviewQueue } from "./reviews.js";
import { statistics } from "./statistics.js";

/** @param {string} collection */
export function runsScreen(collection) {
  const element = h("div.stack");
  const sections = [
    { name: "history", title: "History", view: runList(collection) },
    { name: "reviews", title: "Reviews", view: reviewQueue(collection) },
    { name: "coverage", title: "Coverage", view: statistics(collection) },
  ];
  /** @type {{ element: HTMLElement, show(): void, refresh?(): unknown }} */
  let view = sections[0].view;

  /** @param {string[]} path A section's name, and under `history` perhaps a run's id. */
  function show([name, runId]) {
    const current = sections.find((each) => each.name === name) ?? sections[0];
    view = runId ? inspector(runId) : current.view;
    const links = sections.map((each) => ({
      title: each.title,
      href: addressOf(collection, "runs", each.name),
      isCurrent: each === current,
    }));
    putKeepingFocus(element, [tabs("Runs", links), view.element]);
    scrollTo(0, 0);
    view.show();
  }

  return { element, show, refresh: () => view.refresh?.() };
}
