// One query, drawn as its events arrive.

import { withCitations } from "../parts/citations.js";
import { h, panel, put } from "../parts/dom.js";
import { errorState } from "../parts/states.js";
import { events } from "../shell/events.js";
import { evidencePanels } from "./evidence.js";
import { layOut } from "./response.js";
import { routingPanel } from "./routing.js";

/** Resolves to the whole response, or to nothing once it has shown why there is none.
 * @param {HTMLElement} target @param {{ collection: string, query: string }} request @param {AbortSignal} signal
 * @returns {Promise<Api.Response | undefined>} */
export async function streamAnswer(target, request, signal) {
  const { collection, query } = request;
  const answer = h("p.answer");
  const status = h("div", { role: "status" }, working("Working…"));
  const [evidence, routing] = [h("div.stack"), h("div")];
  put(target, layOut([panel("Answer", answer, status), evidence], routing));

  /** @type {Api.Routing["attempts"]} */
  const attempts = [];
  /** @type {Api.Source[]} */
  let sources = [];
  let text = "";
  let response;

  /** @type {Record<string, (data: any) => void>} */
  const handlers = {
    route(data) {
      attempts.push({ route: data.route, support: null });
      put(routing, routingPanel({ ...data, attempts }));
      put(status, working(`Searching by ${data.route}…`));
    },
    sources(data) {
      sources = data.sources;
      put(evidence, evidencePanels(collection, data, query));
      put(status, working("Writing the answer…"));
    },
    delta(data) {
      text += data.text;
      put(answer, withCitations(collection, text, sources));
    },
    reset() {
      text = "";
      put(answer);
      put(evidence);
    },
    done(data) {
      response = data;
    },
  };

  try {
    for await (const { name, data } of events("query", { ...request, stream: true }, signal)) {
      handlers[name]?.(data);
    }
  } catch (error) {
    put(status, signal.aborted ? h("p.note", "Stopped.") : errorState(error));
  }
  return response;
}

/** @param {string} doing */
function working(doing) {
  return h("p.note.working", doing);
}
