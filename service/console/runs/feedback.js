// Approving, correcting or rejecting a run's answer.

import { verdictBadge } from "../parts/badges.js";
import { withoutMarks } from "../parts/citations.js";
import { promptDialog } from "../parts/dialog.js";
import { field, h, pairs, panel } from "../parts/dom.js";
import { ago } from "../parts/format.js";
import { putKeepingFocus, report } from "../parts/states.js";
import { post, url } from "../shell/api.js";
import { mayWrite } from "../shell/role.js";

/** @param {Api.Run} run */
export function feedbackPanel(run) {
  const given = h("div.stack.given");

  /** @param {Api.Feedback | null} feedback */
  function show(feedback) {
    putKeepingFocus(given, feedback ? described(feedback) : purpose());
  }

  /** @param {{ verdict: string, answer?: string, note?: string }} opinion */
  async function send(opinion) {
    show((await post(url`runs/${run.run_id}/feedback`, opinion)).feedback);
  }

  function correct() {
    const [result] = run.computation ? (run.answer ?? "").split("\n") : [run.answer ?? ""];
    const answer = h("textarea", { required: true, rows: 4 }, withoutMarks(result));
    const submit = () => send({ verdict: "approved", answer: answer.value });
    promptDialog(
      { title: "Correct the answer", action: "Save", submit },
      field("The right answer", answer),
    );
  }

  function reject() {
    const note = h("textarea", { rows: 3 });
    const submit = () => send({ verdict: "rejected", note: note.value || undefined });
    promptDialog(
      { title: "Reject the answer", action: "Reject", submit },
      field("What is wrong (optional)", note),
    );
  }

  const approve = () => report(() => send({ verdict: "approved" }), "Approved.");
  const hasOutcome = run.answer !== null || run.status === "abstained";
  show(run.feedback);
  return panel(
    "Feedback",
    given,
    mayWrite() &&
      h(
        "div.actions",
        hasOutcome && h("button", { onclick: approve }, "Approve"),
        h("button", { onclick: correct }, "Edit"),
        h("button", { onclick: reject }, "Reject"),
      ),
  );
}

/** @param {Api.Feedback} feedback */
function described(feedback) {
  const { answer, note, created_at } = feedback;
  return [
    h("div.actions", verdictBadge(feedback), h("span.note", ago(created_at))),
    pairs({ ...(answer && { answer }), ...(note && { note }) }),
  ];
}

function purpose() {
  return h("p.note", "An approved answer is offered as a precedent for similar questions.");
}
