// One query, drawn as its events arrive. It claims no step that the server hasn't reported.

import { withCitations } from "../parts/citations.js";
import { h, put } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { events } from "../shell/events.js";
import { captionOf } from "./sources.js";

const TITLES_SHOWN = 3;

/** @param {HTMLElement} target @param {{ collection: string, query: string }} request
 * @param {AbortSignal} signal
 * @returns {Promise<{ response: Api.Response, withdrawals: number }>} */
export async function streamAnswer(target, request, signal) {
  const began = performance.now();
  const steps = h("ol.progress", { "aria-label": "Progress", "aria-live": "polite" });
  const clock = h("span.note.figure", { role: "timer" });
  const draft = h("div.unchecked");
  put(target, h("section.card", { "aria-label": "Answer" }, h("div.waiting", steps, clock), draft));

  /** @param {string} doing @param {string} [detail] */
  function step(doing, detail) {
    steps.lastElementChild?.classList.remove("working");
    steps.append(h("li.working", doing, detail && h("span.note", ` ${detail}`)));
  }

  /** @type {Api.Source[]} */
  let sources = [];
  let [text, searches, withdrawals] = ["", 0, 0];
  /** @type {any} */
  let response;

  /** @type {Record<string, (data: any) => void>} */
  const handlers = {
    route: () => step(searches++ ? "Searching further" : "Searching the documents"),
    sources(data) {
      sources = data.sources;
      if (sources.length) step(`Reading ${counted(sources.length, "passage")}`, titles(sources));
    },
    delta(data) {
      if (!text) step("Writing an answer, and checking it");
      text += data.text;
      put(
        draft,
        h("p.note", "A draft, which may yet be withdrawn"),
        h("p.answer", withCitations(request.collection, text, sources)),
      );
    },
    reset() {
      if (!text) return;
      [text, withdrawals] = ["", withdrawals + 1];
      put(draft);
      step("The draft was withdrawn");
      steps.lastElementChild?.classList.add("is-withdrawn");
    },
    done: (data) => (response = data),
  };

  step("Reading the question");
  const ticking = setInterval(
    () => put(clock, `${Math.round((performance.now() - began) / 1000)} s`),
    1000,
  );
  try {
    for await (const { name, data } of events("query", { ...request, stream: true }, signal)) {
      handlers[name]?.(data);
    }
  } finally {
    clearInterval(ticking);
  }
  return { response, withdrawals };
}

/** @param {Api.Source[]} sources */
function titles(sources) {
  const every = [...new Set(sources.map((source) => captionOf({ ...source, headings: [] })))];
  const more = every.length > TITLES_SHOWN ? ` and ${every.length - TITLES_SHOWN} more` : "";
  return `from ${every.slice(0, TITLES_SHOWN).join("; ")}${more}`;
}
