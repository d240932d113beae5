// One question on every route, side by side.

import { routeBadge } from "../parts/badges.js";
import { h, put } from "../parts/dom.js";
import { counted, dotted, probability } from "../parts/format.js";
import { errorState } from "../parts/states.js";
import { post } from "../shell/api.js";
import { answerOf, supportOf } from "./answer.js";
import { totals } from "./bill.js";
import { withoutDeleted } from "./erasure.js";

export class Comparison {
  element = h("div.comparison");
  /** @type {Map<string, HTMLElement>} */
  #cards = new Map();
  /** @type {Map<string, Api.Response>} */
  #responses = new Map();
  #collection;

  /** @param {string} collection @param {string[]} routes */
  constructor(collection, routes) {
    this.#collection = collection;
    for (const route of routes) {
      this.#cards.set(route, h("section.card", { "aria-label": route, "data-route": route }));
      this.#put(route, h("p.note", "Waiting its turn"));
    }
    put(this.element, [...this.#cards.values()]);
  }

  /** In turn, since queries sent together would queue for the model, and their times would mislead.
   * @param {object} question @param {AbortSignal} signal */
  async ask(question, signal) {
    for (const route of this.#cards.keys()) {
      this.#put(route, h("p.note.working", "Asking…"));
      try {
        const request = { ...question, collection: this.#collection, route, cache: false };
        this.#show(route, await post("query", request, signal));
      } catch (error) {
        this.#put(route, signal.aborted ? h("p.note", "Stopped.") : errorState(error));
      }
    }
  }

  async refresh() {
    for (const [route, held] of this.#responses) {
      const kept = await withoutDeleted(this.#collection, held, false);
      if (kept !== held) this.#show(route, kept);
    }
  }

  /** @param {string} route @param {Api.Response} response */
  #show(route, response) {
    this.#responses.set(route, response);
    const support = supportOf(response);
    const remarks = [
      route !== response.route &&
        `Took ${response.routing.attempts.map((each) => each.route).join(", then ")}`,
      counted(response.sources.length, "source"),
      support !== null && `support ${probability(support)}`,
    ];
    this.#put(route, [
      h("div.stack.said", answerOf(this.#collection, response)),
      h("p.note", dotted(...remarks)),
      totals(response),
    ]);
  }

  /** @param {string} route @param {import("../parts/dom.js").Content} content */
  #put(route, content) {
    const card = this.#cards.get(route);
    if (card) put(card, h("h3", routeBadge(route)), content);
  }
}
