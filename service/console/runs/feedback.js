// Approving, correcting or rejecting a run's answer.

import { verdictBadge } from "../parts/badges.js";
import { withoutMarks } from "../parts/citations.js";
import { promptDialog } from "../parts/dialog.js";
import { field, h, pairs, panel, requiredText } from "../parts/dom.js";
import { ago } from "../parts/format.js";
import { putKeepingFocus, report } from "../parts/states.js";
import { post, url } from "../shell/api.js";

/** @param {Api.Run} run */
export function feedbackPanel(run) {
  const given = h("div.stack.given");
  const approval = h("button", { onclick: approve });
  let { feedback } = run;

  function show() {
    putKeepingFocus(given, feedback ? described(feedback) : purpose());
    approval.textContent = feedback?.answer ? "Approve the correction" : "Approve";
  }

  /** It replaces all of the earlier feedback, so what should stay is sent again.
   * @param {{ verdict: string, answer?: string | null, note?: string | null }} body */
  async function send(body) {
    ({ feedback } = await post(url`runs/${run.run_id}/feedback`, body));
    show();
  }

  function approve() {
    const body = { verdict: "approved", answer: feedback?.answer, note: feedback?.note };
    report(() => send(body), "Approved.");
  }

  function correct() {
    const [result] = run.computation ? (run.answer ?? "").split("\n") : [run.answer ?? ""];
    const latest = feedback?.answer ?? withoutMarks(result);
    const answer = requiredText(4, latest);
    const submit = () =>
      send({ verdict: "approved", answer: answer.value.trim(), note: feedback?.note });
    promptDialog(
      { title: "Correct the answer", action: "Save", submit },
      field("The right answer", answer),
    );
  }

  function reject() {
    const note = h("textarea", { rows: 3 }, feedback?.note);
    const submit = () => send({ verdict: "rejected", note: note.value.trim() || undefined });
    promptDialog(
      { title: "Reject the answer", action: "Reject", submit },
      field("What is wrong (optional)", note),
      feedback?.answer && h("p.notice.warn", "This also removes the correction."),
    );
  }

  const hasOutcome = run.answer !== null || run.status === "abstained";
  show();
  return panel(
    "Feedback",
    given,
    h(
      "div.actions",
      (hasOutcome || feedback?.answer) && approval,
      h("button", { onclick: correct }, "Edit"),
      h("button", { onclick: reject }, "Reject"),
    ),
  );
}

/** @param {Api.Feedback} feedback */
function described(feedback) {
  const { verdict, answer, note, trusted, created_at } = feedback;
  return [
    h("div.actions", verdictBadge(feedback), h("span.note", ago(created_at))),
    pairs({ ...(answer && { answer }), ...(note && { note }) }),
    verdict === "approved" &&
      !trusted &&
      h("p.note", "A reader gave this approval, so it isn't offered for other questions."),
  ];
}

function purpose() {
  return h("p.note", "An approved answer is offered as a precedent for similar questions.");
}
