// One question of a conversation, and what came of it.

import { h, pairs, put } from "../parts/dom.js";
import { errorState, putKeepingFocus, report } from "../parts/states.js";
import { addressOfRun } from "../shell/address.js";
import { post, url } from "../shell/api.js";
import { mayWrite } from "../shell/role.js";
import { inBrief, responseParts } from "./response.js";

/** @typedef {Api.Response & { feedback?: Api.Feedback | null }} Outcome */

const VERDICTS = [
  { verdict: "approved", label: "Right", thanks: "Thank you." },
  {
    verdict: "rejected",
    label: "Wrong",
    thanks: "Thank you. Admins will see the question, but not who asked it.",
  },
];

/** Someone who opens the workings of one answer wants those of the next. */
let wantsWorkings = false;

export class Turn {
  body = h("div.stack");
  /** Null until it has been answered. @type {Outcome | null} */
  outcome = null;
  /** Whether the server has its run, and so knows what becomes of it. */
  isRecorded = false;
  hadDraftWithdrawn = false;
  #collection;
  #askAgain;

  /** @param {string} collection @param {import("./form.js").Question} question
   * @param {() => void} askAgain */
  constructor(collection, question, askAgain) {
    this.#collection = collection;
    this.#askAgain = askAgain;
    this.query = question.query;
    const asked = h("div.asked", h("h2", question.query), pairs(question.inputs ?? {}));
    this.element = h("article.turn", { "aria-label": question.query }, asked, this.body);
  }

  /** An unchecked draft goes with it. @param {unknown} [error] None if the user stopped it. */
  fail(error) {
    const again = h("button", { onclick: this.#askAgain }, "Ask again");
    const said = error
      ? errorState(error, this.#askAgain)
      : h("div.spread.small", h("p.note", "Stopped."), again);
    put(this.body, h("section.card", { "aria-label": "Answer" }, said));
  }

  /** Redrawing would close what the user has opened, so only a change does it. @param {Api.Run} run */
  update(run) {
    if (!this.outcome || stateOf(run) !== stateOf(this.outcome)) this.show(run);
  }

  /** @param {Outcome} outcome */
  show(outcome) {
    const isFirst = !this.outcome;
    this.outcome = outcome;
    if (outcome.status === "failed") {
      return this.fail(outcome.warnings.find(({ code }) => code === "query_failed")?.message);
    }
    const afresh = outcome.cached && h("button", { onclick: this.#askAgain }, "Ask afresh");
    const actions = [afresh, this.#rating(outcome)];
    const parts = responseParts(this.#collection, outcome, this.query, actions);
    const inspect = { href: addressOfRun(this.#collection, outcome.run_id) };
    const workings = h(
      "details.workings",
      { open: isFirst ? wantsWorkings : this.body.querySelector(".workings[open]") !== null },
      h(
        "summary",
        { onclick: () => (wantsWorkings = !workings.open) },
        "How it was answered",
        mayWrite() && inBrief(outcome),
      ),
      h(
        "div.stack",
        parts.notes,
        h("div.accounts", parts.accounts),
        parts.evidence,
        this.isRecorded &&
          mayWrite() &&
          h("div.actions.small", h("a.button", inspect, "Inspect the run")),
      ),
    );
    const correction = outcome.feedback?.answer;
    putKeepingFocus(this.body, [
      this.hadDraftWithdrawn && h("p.note", "An earlier draft was withdrawn."),
      correction && h("p.notice.good", `Corrected to: ${correction}`),
      parts.findings,
      workings,
    ]);
  }

  /** A verdict replaces all earlier feedback, so none is offered over a correction.
   * @param {Outcome} outcome */
  #rating(outcome) {
    if (!this.isRecorded || outcome.answer === null || outcome.feedback?.answer) return null;
    const buttons = VERDICTS.map(({ verdict, label, thanks }) => {
      const give = async () => {
        const body = { verdict, note: outcome.feedback?.note };
        outcome.feedback = (await post(url`runs/${outcome.run_id}/feedback`, body)).feedback;
        press();
      };
      return h("button", { onclick: () => report(give, thanks), value: verdict }, label);
    });
    function press() {
      for (const each of buttons)
        each.ariaPressed = String(each.value === outcome.feedback?.verdict);
    }
    press();
    return buttons;
  }
}

/** @param {Outcome} outcome */
function stateOf({ status, answer, feedback, sources }) {
  const held = sources.map((source) => Boolean(source.text));
  return JSON.stringify([status, answer, feedback?.verdict, feedback?.answer, held]);
}
