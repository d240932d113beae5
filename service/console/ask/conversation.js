// A conversation's turns. The server keeps them, and resolves each follow-up against them.

import { withoutMarks } from "../parts/citations.js";
import { h, put } from "../parts/dom.js";
import { announce, report } from "../parts/states.js";
import { get, Problem, url } from "../shell/api.js";
import { Comparison } from "./comparison.js";
import { withoutDeleted } from "./erasure.js";
import { streamAnswer } from "./streaming.js";
import { Turn } from "./turn.js";

/** @import { Question } from "./form.js" */

const PAGE = 20;
// The API's limits on a `history`.
const MOST_TURNS = 20;
const LONGEST_TURN = 4000;

/** False once the server has said that it keeps no runs. The page then keeps the turns. */
let areRunsKept = true;

export class Conversation {
  #earlier = h(
    "button.quiet.earlier",
    { hidden: true, onclick: () => report(() => this.load(PAGE)) },
    "Show earlier questions",
  );
  #list = h("div.turns");
  element = h("div.stack", this.#earlier, this.#list);
  /** Oldest first. @type {Turn[]} */
  #turns = [];
  /** @type {Comparison[]} */
  #comparisons = [];
  /** @type {AbortController | null} */
  #running = null;
  #collection;
  #onChange;
  #isOnServer;
  #wanted = PAGE;

  /** @param {string} collection @param {() => void} onChange When a question starts or ends.
   * @param {string} [id] Of one that the server has. */
  constructor(collection, onChange, id) {
    this.#collection = collection;
    this.#onChange = onChange;
    this.#isOnServer = Boolean(id);
    // `randomUUID` is missing over plain HTTP.
    this.id =
      id ?? [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");
  }

  get isEmpty() {
    return !this.#list.childElementCount;
  }

  get isRunning() {
    return this.#running !== null;
  }

  /** Hanging up also stops the server, and so the bill. */
  stop() {
    this.#running?.abort();
  }

  /** @param {Question} question */
  async ask(question) {
    if (this.isRunning) return;
    const turn = this.#turnFor(question);
    await this.#run(turn, async (signal) => {
      const { response, withdrawals } = await this.#send(turn, question, signal);
      turn.isRecorded =
        areRunsKept && !response.warnings.some((w) => w.code === "run_not_recorded");
      turn.hadDraftWithdrawn = withdrawals > 0;
      turn.show(response);
      this.#turns.push(turn);
      this.#isOnServer ||= turn.isRecorded;
      announce(response.answer ? withoutMarks(response.answer) : "There is no answer.");
    });
  }

  /** It reads the conversation, but doesn't join it. @param {string} query @param {string[]} routes */
  async compare(query, routes) {
    if (this.isRunning) return;
    const turn = this.#turnFor({ query });
    const comparison = new Comparison(this.#collection, routes);
    this.#comparisons.push(comparison);
    put(turn.body, comparison.element);
    await this.#run(turn, (signal) => comparison.ask({ query, history: this.#history() }, signal));
  }

  /** Brings the turns up to date: an answer may have been erased, reviewed or corrected since.
   * @param {number} [more] How many earlier turns to add. */
  async load(more = 0) {
    this.#wanted += more;
    const before = this.#turns.length;
    if (this.#isOnServer && (more || !this.isRunning)) {
      const { runs, total } = await this.#fetchRuns();
      // A question that was asked meanwhile may be among them, or not yet.
      if (before === this.#turns.length && (more || !this.isRunning)) this.#merge(runs, total);
    }
    for (const turn of this.#turns) {
      const held = turn.outcome;
      const kept = held && (await withoutDeleted(this.#collection, held, turn.isRecorded));
      if (kept && kept !== held && held === turn.outcome) turn.show(kept);
    }
    for (const comparison of this.#comparisons) await comparison.refresh();
  }

  /** The latest, oldest first. */
  async #fetchRuns() {
    /** @type {Api.Run[]} */
    const runs = [];
    let total = 1;
    const wanted = Math.max(this.#wanted, this.#turns.length);
    try {
      while (runs.length < Math.min(wanted, total)) {
        const query = { collection: this.#collection, limit: PAGE, offset: runs.length };
        const page = await get(url`conversations/${this.id}`, query);
        runs.unshift(...page.turns);
        total = page.total;
      }
    } catch (error) {
      if (!(error instanceof Problem && error.status === 404)) throw error;
      this.#isOnServer = false; // it has expired, or gone with its collection
      return { runs: [], total: 0 };
    }
    return { runs, total };
  }

  /** @param {Api.Run[]} runs @param {number} total */
  #merge(runs, total) {
    const known = new Map(this.#turns.map((turn) => [turn.outcome?.run_id, turn]));
    const recorded = runs.map((run) => {
      const turn = known.get(run.run_id) ?? this.#unanswered(run) ?? this.#turnFor(questionOf(run));
      turn.isRecorded = true;
      turn.update(run);
      return turn;
    });
    const dropped = this.#turns.filter((turn) => turn.isRecorded && !recorded.includes(turn));
    for (const turn of dropped) turn.element.remove();
    recorded.forEach(({ element }, place) => {
      const next = recorded.slice(place).find((turn) => turn.element.parentNode);
      if (!element.parentNode) this.#list.insertBefore(element, next?.element ?? null);
    });
    this.#turns = [...recorded, ...this.#turns.filter((turn) => !turn.isRecorded)];
    this.#earlier.hidden = runs.length >= total;
  }

  /** A turn that failed here was never told its run's id. @param {Api.Run} run */
  #unanswered({ query, status }) {
    if (status !== "failed") return undefined;
    return this.#turns.find((turn) => !turn.outcome && turn.query === query);
  }

  /** @param {Question} question */
  #turnFor(question) {
    return new Turn(this.#collection, question, () => this.ask({ ...question, cache: false }));
  }

  /** @param {Turn} turn @param {(signal: AbortSignal) => Promise<void>} work */
  async #run(turn, work) {
    const { signal } = (this.#running = new AbortController());
    this.#list.append(turn.element);
    this.#onChange();
    const working = work(signal);
    turn.element.scrollIntoView({ block: "start" });
    try {
      await working;
    } catch (error) {
      turn.fail(signal.aborted ? undefined : error);
      this.#turns.push(turn);
    }
    this.#running = null;
    this.#onChange();
  }

  /** @param {Turn} turn @param {Question} question @param {AbortSignal} signal
   * @returns {ReturnType<typeof streamAnswer>} */
  async #send(turn, question, signal) {
    const context = areRunsKept ? { conversation_id: this.id } : { history: this.#history() };
    try {
      return await streamAnswer(
        turn.body,
        { ...question, ...context, collection: this.#collection },
        signal,
      );
    } catch (error) {
      const keepsNone = error instanceof Problem && error.message.includes("runs.keep_days is 0");
      if (!keepsNone || !areRunsKept) throw error;
      areRunsKept = false;
      return this.#send(turn, question, signal);
    }
  }

  #history() {
    /** @param {string} text */
    const cut = (text) => [...text].slice(0, LONGEST_TURN).join("");
    return this.#turns
      .flatMap(({ query, outcome }) => (outcome ? [{ ...outcome, query }] : []))
      .slice(-MOST_TURNS)
      .map(({ query, resolved_query, answer }) => ({
        query: cut(resolved_query ?? query),
        answer: answer && cut(withoutMarks(answer)),
      }));
  }
}

/** @param {Api.Run} run @returns {Question} */
function questionOf({ query, request: { flow, inputs, route } }) {
  return flow ? { query, flow, inputs } : { query, route };
}
