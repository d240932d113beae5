// Recorded runs, newest first.

import { routeBadge, statusBadge, verdictBadge } from "../parts/badges.js";
import { withoutMarks } from "../parts/citations.js";
import { field, h } from "../parts/dom.js";
import { ago, duration, tokens } from "../parts/format.js";
import { pagedList, table } from "../parts/lists.js";
import { searchBox } from "../parts/search-box.js";
import { emptyState } from "../parts/states.js";
import { addressOf, addressOfRun } from "../shell/address.js";

const PAGE = 20;

/** @type {import("../parts/lists.js").Column<Api.RunSummary>[]} */
const COLUMNS = [
  { heading: "Question", cell: question, kind: "widest" },
  {
    heading: "Status",
    cell: (run) => (run.feedback ? verdictBadge(run.feedback) : statusBadge(run.status)),
  },
  { heading: "Route", cell: way, kind: "minor" },
  { heading: "Tokens", cell: (run) => tokens(run.usage), kind: "figure minor" },
  { heading: "Time", cell: (run) => duration(run.latency_ms.total), kind: "figure minor" },
  { heading: "Asked", cell: (run) => h("span.note", ago(run.created_at)), kind: "figure minor" },
];

/** @param {string} collection */
export function runList(collection) {
  const verdict = h(
    "select",
    { onchange: show },
    h("option", { value: "" }, "any or none"),
    h("option", { value: "approved" }, "approved or corrected"),
    h("option", "rejected"),
  );
  const search = searchBox("Search questions and answers", show);
  const list = pagedList("runs", PAGE, ({ runs }) => (runs.length ? table(COLUMNS, runs) : none()));

  function none() {
    if (search.value.trim()) return emptyState("No run has those words", h("p", "Try fewer."));
    if (verdict.value)
      return emptyState(
        `No run has been ${verdict.value}`,
        h("p", "Open one to give feedback on it."),
      );
    return emptyState(
      "No runs yet",
      h(
        "p",
        "Each question is recorded here with its steps, whether it came from this console, the command line or the API.",
      ),
      h("a.button.primary", { href: addressOf(collection, "ask") }, "Ask a question"),
    );
  }

  function show() {
    const words = search.value.trim();
    list.show({
      collection,
      ...(words && { search: words }),
      ...(verdict.value && { verdict: verdict.value }),
    });
  }

  const header = h(
    "header.spread.options",
    h("h2.title", `Runs in ${collection}`),
    h("div.actions.filters", search, field("Feedback", verdict)),
  );
  return { element: h("section.card", header, list.element), show, refresh: list.refresh };
}

/** @param {Api.RunSummary} run */
function question({ collection, run_id, query, answer }) {
  return [
    h("a.link.clamped", { href: addressOfRun(collection, run_id) }, query),
    answer && h("p.note.clamped", withoutMarks(answer).replaceAll(/\n+/g, " · ")),
  ];
}

/** @param {Api.RunSummary} run */
function way({ route, flow }) {
  return [routeBadge(route), flow && h("p.note.flow-name", flow.name)];
}
