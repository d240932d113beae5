// What a query cost, and where its time went.

import { stats } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { counted, dollars, duration, tokens, whole } from "../parts/format.js";
import { timeline } from "../parts/timeline.js";

const STAGES = /** @type {const} */ (["route", "retrieve", "synthesize"]);

/** @param {Api.Response} response */
export function billPanel(response) {
  const { prompt_tokens, completion_tokens, llm_calls } = response.usage;
  const calls = `${whole(prompt_tokens)} in and ${whole(completion_tokens)} out`;
  const free = response.cached ? "It came from the cache" : "No model was called";
  return panel(
    "Bill",
    totals(response),
    h(
      "p.note",
      llm_calls ? `${calls}, over ${counted(llm_calls, "model call")}` : free,
      response.answered_by && `. Answered by ${response.answered_by}`,
    ),
    timeline(endToEnd(response.latency_ms), response.latency_ms.total),
  );
}

/** @param {Api.Response} response */
export function totals({ usage, latency_ms }) {
  return stats([
    ["Tokens", tokens(usage)],
    ["Cost", dollars(usage.cost_usd)],
    ["Time", duration(latency_ms.total)],
  ]);
}

/** Each stage's time is summed over the attempts. @param {Api.Response["latency_ms"]} latency */
function endToEnd(latency) {
  let elapsed = 0;
  return STAGES.filter((name) => latency[name] > 0).map((name) => ({
    name,
    startMs: elapsed,
    endMs: (elapsed += latency[name]),
  }));
}
