// How to get a report, for someone who has read only the README.

import { h } from "../parts/dom.js";
import { snippet } from "../parts/snippet.js";
import { withCode } from "../parts/states.js";

const QUESTIONS = `question,answers,type
How long is the warranty?,seven years|7 years,single_hop
Who runs the depot that stores the frames?,Ingrid Solheim,multi_hop
What is the CEO's shoe size?,,unanswerable`;

/** @param {string} collection */
export function guide(collection) {
  const steps = [
    step(
      "Copy your documents into a suite",
      "Work in the folder that the server runs from, with `trivium` on your path. In a clone, `source .venv/bin/activate` puts it there.",
      snippet("mkdir my-suite && cp -r ~/notes my-suite/corpus", "the command"),
    ),
    step(
      "Write 30 or more questions",
      "Save them as `my-suite/questions.csv`, with `|` between accepted answers. Mix them as your users do, and include some that have no answer.",
      snippet(QUESTIONS, "the questions"),
      h("p.note", withCode("With an LLM configured, this drafts the whole suite instead:")),
      snippet(
        `trivium eval generate --collection ${collection} --out my-suite`,
        "the drafting command",
      ),
    ),
    step(
      "Run every route on them",
      "The server can stay up. The built-in model takes about 20 seconds a question and route. With a paid one, `--estimate` shows the cost first.",
      snippet(
        `trivium eval my-suite --collection ${collection} --out reports/my-suite`,
        "the eval command",
      ),
    ),
    step(
      "Load the report",
      "Drop `reports/my-suite` on this page. Then drag the thresholds, and copy the ones that you like into `trivium.toml`.",
    ),
  ];
  return h(
    "section.card.guide",
    h("h2.title", "Tune the thresholds on your own questions"),
    h("ol", steps),
    h(
      "p.note",
      withCode("To rehearse in a clone: `trivium eval examples --limit 30 --out reports/examples`"),
    ),
  );
}

/** @param {string} title @param {string} advice @param {...HTMLElement} more */
function step(title, advice, ...more) {
  return h("li.stack", h("div", h("h3", title), h("p", withCode(advice))), more);
}
