// The question, and the choices that are folded away beside it.

import { field, h, submitting } from "../parts/dom.js";
import { dotted } from "../parts/format.js";
import { report } from "../parts/states.js";
import { get } from "../shell/api.js";
import { flowPicker } from "./flow-picker.js";

/** @typedef {{ query: string, route?: string, flow?: string, cache?: boolean, inputs?: Record<string, unknown> }} Question */
/** @typedef {{ ask(question: Question): void, compare(query: string, routes: string[]): void, stop(): void }} Actions */

const AUTO = "auto";

/** @param {string} collection @param {Actions} actions */
export function questionForm(collection, actions) {
  // What is typed outlasts a reload, and the trip to sign in again.
  const draft = `trivium.draft.${collection}`;
  const query = h(
    "textarea",
    {
      rows: 1,
      required: true,
      enterkeyhint: "send",
      "aria-label": "Question",
      onkeydown: submitOnEnter,
      oninput: () => sessionStorage.setItem(draft, query.value),
    },
    sessionStorage.getItem(draft),
  );
  const route = h("select", { onchange: showChoice }, h("option", AUTO));
  const ask = h("button.primary", "Ask");
  const stop = h("button", { type: "button", hidden: true, onclick: actions.stop }, "Stop");
  const compare = h("button", { disabled: true }, "Compare routes");
  const flow = flowPicker(showChoice);
  const toggle = h(
    "button.quiet",
    { type: "button", "aria-expanded": "false", onclick: fold },
    "Options",
  );
  const options = h(
    "div.more",
    { hidden: true },
    h("div.actions.options", field("Route", route), field("Flow", flow.select), compare),
    flow.inputs,
  );
  const element = h(
    "form.card.composer",
    { onsubmit: submitting(send) },
    h("div.line", query, h("div.actions", toggle, stop, ask)),
    options,
  );

  /** @param {SubmitEvent} event */
  function send({ submitter }) {
    const text = query.value.trim();
    if (!text || ask.hidden) return;
    query.value = "";
    sessionStorage.removeItem(draft);
    if (submitter === compare)
      actions.compare(
        text,
        [...route.options].map((each) => each.value),
      );
    else actions.ask({ query: text, ...(flow.fields() ?? { route: route.value }) });
  }

  /** Enter also confirms a word in a Chinese input method. @param {KeyboardEvent} event */
  function submitOnEnter(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    element.requestSubmit();
  }

  function fold() {
    options.hidden = !options.hidden;
    toggle.ariaExpanded = String(!options.hidden);
    if (options.hidden) return;
    report(async () => flow.offer((await get("flows")).flows));
    if (route.length === 1) report(offerRoutes);
  }

  /** From the server's schema, so that a new route needs no change here. */
  async function offerRoutes() {
    /** @type {string[]} */
    const names = (await get("openapi.json")).components.schemas.QueryRequest.properties.route.enum;
    route.replaceChildren(...names.map((name) => h("option", { selected: name === AUTO }, name)));
    showChoice();
  }

  /** A choice that is folded away still applies, so the button names it. */
  function showChoice() {
    route.disabled = Boolean(flow.select.value);
    compare.disabled = route.disabled || route.length === 1;
    toggle.textContent = dotted(
      "Options",
      flow.select.value || (route.value !== AUTO && route.value),
    );
  }

  return {
    element,
    focus() {
      // On a phone, focus would raise the keyboard over the answer.
      if (matchMedia("(pointer: fine)").matches) query.focus({ preventScroll: true });
    },
    /** @param {{ isEmpty: boolean, isRunning: boolean }} conversation */
    follow({ isEmpty, isRunning }) {
      if (document.activeElement === (isRunning ? ask : stop)) this.focus();
      query.placeholder = isEmpty ? "Ask a question" : "Ask a follow-up";
      [ask.hidden, stop.hidden] = [isRunning, !isRunning];
    },
  };
}
