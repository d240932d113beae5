// The question, and the choices that go with it.

import { field, h, submitting } from "../parts/dom.js";
import { flowPicker } from "./flow-picker.js";
import { thread } from "./thread.js";

/** @import { Turn } from "./thread.js" */
/** @typedef {{ query: string, history: Turn[], route?: string, flow?: string, inputs?: object }} Question */
/** @typedef {{ ask(question: Question): void, compare(question: Question): void, stop(): void }} Actions */

/** @param {string[]} routes @param {Actions} actions */
export function questionForm(routes, actions) {
  const query = h("textarea", {
    rows: 1,
    required: true,
    "aria-label": "Question",
    onkeydown: submitOnEnter,
  });
  const route = h(
    "select",
    routes.map((name) => h("option", name)),
  );
  const stop = h("button", { type: "button", hidden: true, onclick: actions.stop }, "Stop");
  const compare = h("button", "Compare routes");
  const flow = flowPicker((isFlow) => (route.disabled = compare.disabled = isFlow));
  const earlier = thread(startAfresh);
  const element = h(
    "form.card.composer",
    { onsubmit: submitting(send) },
    earlier.element,
    query,
    flow.inputs,
    h(
      "div.spread",
      h("div.actions.options", field("Route", route), field("Flow", flow.select)),
      h("div.actions", stop, h("button.primary", "Ask"), compare),
    ),
  );

  /** @param {SubmitEvent} event */
  function send({ submitter }) {
    const question = { query: query.value.trim(), history: earlier.turns() };
    if (!question.query) return;
    if (submitter === compare) actions.compare(question);
    else actions.ask({ ...question, ...(flow.fields() ?? { route: route.value }) });
  }

  /** Enter also confirms a word in a Chinese input method. @param {KeyboardEvent} event */
  function submitOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }

  function startAfresh() {
    query.placeholder = earlier.turns().length ? "Ask a follow-up" : "Ask a question";
    query.value = "";
    query.focus();
  }

  startAfresh();
  return {
    element,
    offerFlows: flow.offer,
    focus: () => query.focus({ preventScroll: true }),
    /** @param {string} text */
    ask(text) {
      query.value = text;
      query.focus();
      element.requestSubmit();
    },
    /** @param {Turn[]} turns */
    followUp(turns) {
      earlier.set(turns);
      startAfresh();
    },
    /** @param {boolean} isRunning */
    setRunning(isRunning) {
      if (!isRunning && document.activeElement === stop) query.focus();
      stop.hidden = !isRunning;
    },
  };
}
