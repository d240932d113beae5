// One question on every route, side by side.

import { routeBadge } from "../parts/badges.js";
import { h, put } from "../parts/dom.js";
import { counted, dotted, probability } from "../parts/format.js";
import { errorState } from "../parts/states.js";
import { post } from "../shell/api.js";
import { totals } from "./bill.js";
import { answerOf, supportOf } from "./response.js";

/** In turn, since queries sent together would queue for the model, and their times would mislead.
 * @param {HTMLElement} target @param {{ query: string, collection: string }} request
 * @param {string[]} routes @param {AbortSignal} signal */
export async function compareRoutes(target, request, routes, signal) {
  const cards = routes.map((route) => {
    const card = h("section.card", { "aria-label": route, "data-route": route });
    /** @param {...import("../parts/dom.js").Content} content */
    const show = (...content) => put(card, h("h2", routeBadge(route)), content);
    show(h("p.note", "Waiting its turn"));
    return { route, card, show };
  });
  put(
    target,
    h(
      "div.comparison",
      cards.map(({ card }) => card),
    ),
  );

  for (const { route, show } of cards) {
    show(h("p.note.working", "Asking…"));
    try {
      show(summary(request.collection, route, await post("query", { ...request, route }, signal)));
    } catch (error) {
      show(signal.aborted ? h("p.note", "Stopped.") : errorState(error));
    }
  }
}

/** @param {string} collection @param {string} asked @param {Api.Response} response */
function summary(collection, asked, response) {
  // That of themes says only that they are quoted faithfully, so it can't stand beside the others'.
  const support = response.route === "global" ? null : supportOf(response);
  const remarks = [
    asked !== response.route &&
      `Took ${response.routing.attempts.map((each) => each.route).join(", then ")}`,
    counted(response.sources.length, "source"),
    support !== null && `support ${probability(support)}`,
  ];
  return [
    h("div.stack.said", answerOf(collection, response)),
    h("p.note", dotted(...remarks)),
    totals(response),
  ];
}
