// Ask: a question, and either its answer with the work shown or every route's answer side by side.

import { h, put } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { announce, emptyState, load, putKeepingFocus, report } from "../parts/states.js";
import { addressOfRun } from "../shell/address.js";
import { get, url } from "../shell/api.js";
import { fetchCollection, noDocuments } from "../shell/collections.js";
import { compareRoutes } from "./comparison.js";
import { questionForm } from "./form.js";
import { responsePanels } from "./response.js";
import { streamAnswer } from "./streaming.js";

/** @import { Question } from "./form.js" */

const RECENT_QUESTIONS = 4;

/** @type {string[]} */
let routes = [];

/** @param {string} collection */
export function askScreen(collection) {
  const element = h("div.stack");
  const outcome = h("div");
  /** @type {ReturnType<typeof questionForm> | undefined} */
  let form;
  /** @type {AbortController | undefined} */
  let latest;
  /** The run that is shown, if it waits for a review. @type {{ question: Question, id: string } | null} */
  let paused = null;

  /** Hanging up also stops the server, and so the bill.
   * @param {(signal: AbortSignal) => Promise<void>} work */
  async function run(work) {
    latest?.abort();
    paused = null;
    const { signal } = (latest = new AbortController());
    form?.setRunning(true);
    await work(signal);
    if (signal === latest.signal) form?.setRunning(false);
  }

  /** @param {Question} question @param {AbortSignal} signal */
  async function ask(question, signal) {
    const response = await streamAnswer(outcome, { ...question, collection }, signal);
    if (!response) return;
    present(question, response);
    announce(response.answer ?? "There is no answer.");
  }

  /** @param {Question} question @param {Api.Response} response */
  function present(question, response) {
    const turn = { query: response.resolved_query ?? question.query, answer: response.answer };
    const actions = [
      h("button", { onclick: () => form?.followUp([...question.history, turn]) }, "Follow up"),
      h("a.button", { href: addressOfRun(collection, response.run_id) }, "Inspect the run"),
    ];
    putKeepingFocus(outcome, responsePanels(collection, response, turn.query, { actions }));
    paused = response.status === "pending_review" ? { question, id: response.run_id } : null;
  }

  async function takeUpReview() {
    const waiting = paused;
    const run = waiting && (await get(url`runs/${waiting.id}`));
    if (waiting && waiting === paused) present(waiting.question, run);
  }

  /** @type {import("./form.js").Actions} */
  const actions = {
    ask: (question) => run((signal) => ask(question, signal)),
    compare: (question) =>
      run((signal) => compareRoutes(outcome, { ...question, collection }, routes, signal)),
    stop: () => latest?.abort(),
  };

  async function show() {
    await load(
      element,
      () => fetchSetting(collection),
      ({ found, flows, runs }) => {
        if (!found?.documents) return noDocuments(collection, "ask about them");
        form ??= questionForm(routes, actions);
        form.offerFlows(flows);
        if (!latest) put(outcome, invitation(found, runs, form.ask));
        return [form.element, outcome];
      },
    );
    // On a phone, focus would raise the keyboard over the answer.
    if (matchMedia("(pointer: fine)").matches) form?.focus();
    await report(takeUpReview);
  }

  return { element, show };
}

/** @param {string} collection */
async function fetchSetting(collection) {
  const [found, { flows }, { runs }] = await Promise.all([
    fetchCollection(collection),
    get("flows"),
    get("runs", { collection, limit: 10 * RECENT_QUESTIONS }),
    routes.length || fetchRoutes(),
  ]);
  return { found, flows, runs };
}

/** From the server's schema, so that a new route needs no change here. */
async function fetchRoutes() {
  routes = (await get("openapi.json")).components.schemas.QueryRequest.properties.route.enum;
}

/** @param {Api.Collection} collection @param {Api.RunSummary[]} runs @param {(query: string) => void} ask */
function invitation({ name, documents }, runs, ask) {
  const answered = runs.filter((run) => run.answer && !run.flow && !run.conversation_id);
  const recent = [...new Set(answered.map((run) => run.query))].slice(0, RECENT_QUESTIONS);
  return emptyState(
    `Ask about the ${counted(documents, "document")} in ${name}`,
    h(
      "p",
      "One fact, a chain of them, a count or a summary. ",
      "Each question takes the cheapest route that can answer it, and shows its sources and its bill.",
    ),
    recent.length > 0 &&
      h(
        "div.recent",
        h("h3.note", "Asked lately"),
        recent.map((query) => h("button", { onclick: () => ask(query) }, h("span.clamped", query))),
      ),
  );
}
