// Groups of passages that share names, each with its summary.

import { withCitations } from "../parts/citations.js";
import { field, h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { pagedList } from "../parts/lists.js";
import { emptyState } from "../parts/states.js";

const PAGE = 24;
const LEVELS = ["Broadest", "Narrower", "Narrower still", "Narrowest"];

/** @param {string} collection */
export function communityList(collection) {
  const level = h(
    "select",
    { onchange: show },
    LEVELS.map((name, value) => h("option", { value }, name)),
  );
  const list = pagedList("communities", PAGE, ({ communities }) =>
    communities.length
      ? h("div.communities", communities.map(card))
      : emptyState("No communities at this level", h("p", "Only large ones are divided again.")),
  );

  /** @param {Api.Community} community */
  function card({ label, passages, summary, is_written, sources }) {
    const numbered = sources.map((source, place) => ({ ...source, number: place + 1 }));
    return h(
      "article.card",
      h("h2.title", label),
      h(
        "p.note",
        `${counted(passages, "passage")} · ${is_written ? "summarised by a model" : "quoted"}`,
      ),
      h("p", withCitations(collection, summary, numbered)),
    );
  }

  function show() {
    list.show({ collection, level: level.value });
  }

  const header = h(
    "div.spread.options",
    h(
      "p.note",
      "Passages grouped by the names that they share. The global route answers from these.",
    ),
    field("Level", level),
  );
  return { element: h("div.stack", header, list.element), show };
}
