// The earlier turns that a follow-up is resolved against. What is shown here is what is sent.

import { withoutMarks } from "../parts/citations.js";
import { h, put } from "../parts/dom.js";

/** @typedef {{ query: string, answer: string | null }} Turn */

// The API's limits.
const MOST_TURNS = 20;
const LONGEST_TURN = 4000;

/** @param {() => void} onCleared */
export function thread(onCleared) {
  const element = h("div.thread");
  /** @type {Turn[]} */
  let turns = [];

  /** @param {Turn[]} earlier */
  function set(earlier) {
    turns = earlier.slice(-MOST_TURNS).map(({ query, answer }) => ({
      query,
      answer: answer && [...withoutMarks(answer)].slice(0, LONGEST_TURN).join(""),
    }));
    const rows = turns.map(({ query, answer }) =>
      h("li.clamped", `${query} `, h("strong", answer)),
    );
    put(
      element,
      turns.length > 0 && [
        h("ol", { "aria-label": "Earlier turns" }, rows),
        h("button.quiet", { type: "button", onclick: clear }, "Start over"),
      ],
    );
  }

  function clear() {
    set([]);
    onCleared();
  }

  return { element, set, turns: () => turns };
}
