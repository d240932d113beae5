// Starts an eval, on questions that are uploaded, drafted or collected from feedback.

import { checkbox, field, h, put, submitting } from "../parts/dom.js";
import { chooser } from "../parts/drop-zone.js";
import { snippet } from "../parts/snippet.js";
import { errorState, withCode } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { post } from "../shell/api.js";

const MOST_QUESTIONS = 1000;
const EXAMPLE = `question,answers,type
How long is the warranty?,seven years|7 years,single_hop
Who runs the depot that stores the frames?,Ingrid Solheim,multi_hop
What is the CEO's shoe size?,,unanswerable`;

/** @param {string} collection */
export function evalForm(collection) {
  /** @type {File | null} */
  let file = null;
  const chosen = h("div.actions");
  const draft = h("input", { type: "number", min: 0, max: MOST_QUESTIONS, placeholder: "None" });
  const feedback = h(
    "select",
    h("option", { value: "" }, "None"),
    h("option", { value: "writers" }, "By writers and admins"),
    h("option", { value: "everyone" }, "By anyone"),
  );
  const limit = h("input", { type: "number", min: 1, max: MOST_QUESTIONS, placeholder: "All" });
  const cap = h("input", { type: "number", min: 0, step: "any", placeholder: "No cap" });
  const judge = h("input", { type: "checkbox" });
  const status = h("div");
  const go = h("button.primary", "Run the eval");

  /** @param {File | null} picked */
  function take(picked) {
    file = picked;
    const accept = ".csv,.tsv,.jsonl,.ndjson";
    put(
      chosen,
      file
        ? [
            h("strong", file.name),
            h("button.quiet", { type: "button", onclick: () => take(null) }, "Remove"),
          ]
        : chooser("Choose a file", { accept, name: "questions" }, ([first]) =>
            take(first?.file ?? null),
          ),
    );
  }

  async function start() {
    if (go.ariaDisabled) return;
    const given = Object.entries({
      collection,
      draft: draft.valueAsNumber,
      from_feedback: feedback.value,
      limit: limit.valueAsNumber,
      judge: judge.checked,
      max_cost_usd: cap.valueAsNumber,
    }).filter(([, value]) => value !== "" && !Number.isNaN(value));
    if (!file && !draft.valueAsNumber && !feedback.value) {
      return put(
        status,
        errorState("Choose a file, have some questions drafted, or collect some."),
      );
    }
    go.ariaDisabled = "true";
    put(status);
    try {
      const { id } = await (file ? upload(file, given) : post("evals", Object.fromEntries(given)));
      take(null);
      location.hash = addressOf(collection, "eval", id);
    } catch (error) {
      put(status, errorState(error));
    }
    go.ariaDisabled = null;
  }

  take(null);
  const element = h(
    "form.card.new-eval",
    { "aria-label": "New eval", onsubmit: submitting(start) },
    h(
      "header",
      h("h2.title", "New eval"),
      h("p.note", "Use any mix of the three. Tuning needs 30 or more questions."),
    ),
    h(
      "div.field",
      h("span", "Upload questions, as CSV or JSON Lines"),
      chosen,
      h(
        "details",
        h("summary", "What the file looks like"),
        snippet(EXAMPLE, "the questions"),
        h(
          "p.note",
          withCode("Put `|` between accepted answers, and include some questions that have none."),
        ),
      ),
    ),
    field("Have a model draft this many", draft),
    field("Collect answers that were approved or corrected", feedback),
    h(
      "details",
      h("summary", "Limits and grading"),
      h(
        "div.stack",
        field("Sample this many of the uploaded and collected", limit),
        field("Stop before spending, in dollars", cap),
        checkbox("Also have a model grade the answers", judge),
      ),
    ),
    h(
      "p.note",
      "Each question is asked on four or more routes, and each is billed. People's questions go first.",
    ),
    status,
    h("div.actions", go),
  );
  return { element, take };
}

/** The bytes are read first, so a file that was saved again since is named as the cause.
 * @param {File} file @param {[string, unknown][]} options */
async function upload(file, options) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
  });
  const fields = new FormData();
  for (const [name, value] of options) fields.set(name, String(value));
  fields.set("file", new Blob([bytes]), file.name);
  return post("evals/upload", fields);
}
