// One run: its response, the way that it took through its flow, and its steps in time.

import { responseParts } from "../ask/response.js";
import { statusBadge } from "../parts/badges.js";
import { h, pairs, panel } from "../parts/dom.js";
import { counted, dateAndTime, dotted } from "../parts/format.js";
import { liveView } from "../parts/live.js";
import { timeline } from "../parts/timeline.js";
import { get, url } from "../shell/api.js";
import { feedbackPanel } from "./feedback.js";
import { branchLine, flowChart } from "./flow-chart.js";

/** @param {string} id */
export function inspector(id) {
  return liveView(() => get(url`runs/${id}`), inspected);
}

/** @param {Api.Run} run */
function inspected(run) {
  const flow = run.flow && `${run.flow.name}, version ${run.flow.version}`;
  const about = dotted(dateAndTime(run.created_at), flow, run.run_id);
  const parts = responseParts(run.collection, run, run.query);
  return h(
    "div.stack",
    h(
      "header",
      h("h2.title", run.query, " ", statusBadge(run.status)),
      h("p.note", about),
      pairs(run.request.inputs ?? {}),
    ),
    h(
      "div.columns",
      h("div.stack", parts.findings, flowPanel(run), stepsPanel(run.steps), parts.evidence),
      h(
        "div.stack",
        run.status !== "pending_review" && feedbackPanel(run),
        parts.accounts,
        parts.notes,
      ),
    ),
  );
}

/** @param {Api.Run} run */
function flowPanel({ chart, branches: ids }) {
  const taken = ids.flatMap((id) => chart.branches.find((each) => each.id === id) ?? []);
  const counts = chart.branches.map((each) => ({ ...each, taken: Number(ids.includes(each.id)) }));
  return panel(
    "Flow",
    h(
      "div.flow",
      flowChart(counts, chart.start),
      h(
        "div.stack",
        h("p.note", chart.description),
        h(
          "ol.rows",
          { "aria-label": "Branches taken" },
          taken.map((each) => h("li", branchLine(each))),
        ),
      ),
    ),
  );
}

/** @param {Api.Step[]} steps */
function stepsPanel(steps) {
  if (!steps.length) return null; // recorded before runs had steps
  const waits = steps.filter((step) => step.kind === "review");
  /** A wait of hours would flatten every other bar. @param {number} ms */
  const working = (ms) =>
    waits.reduce((left, wait) => left - Math.max(Math.min(ms, wait.end_ms) - wait.start_ms, 0), ms);
  const spans = byWorker(steps).map((step) => ({
    name: h(step.worker && step.kind !== "worker" ? "span.within" : "span", step.name),
    startMs: working(step.start_ms),
    endMs: working(step.end_ms),
    tookMs: step.end_ms - step.start_ms,
    hasFailed: step.has_failed,
    remark: remarkOn(step),
  }));
  return panel("Steps", timeline(spans, 0));
}

/** Workers' steps come interleaved in time. Here each worker's follow it. @param {Api.Step[]} steps */
function byWorker(steps) {
  /** @param {Api.Step} step */
  const place = (step) =>
    steps.findIndex((each) => (step.worker ? each.worker === step.worker : each === step));
  return steps.toSorted((a, b) => place(a) - place(b));
}

/** @param {Api.Step} step */
function remarkOn({ has_failed, note, model_calls: calls, passages }) {
  const spent = calls.reduce((sum, call) => sum + call.prompt_tokens + call.completion_tokens, 0);
  const remarks = [
    has_failed && "failed",
    note,
    passages.length && counted(passages.length, "passage"),
    calls.length && `${counted(spent, "token")} in ${counted(calls.length, "call")}`,
  ];
  return dotted(...remarks);
}
