// The server's evals: their list, and one of them followed from its start to its results.

import { statusBadge } from "../parts/badges.js";
import { promptDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { counted, dateAndTime, dollars, dotted, whole } from "../parts/format.js";
import { pagedList, table } from "../parts/lists.js";
import { liveView } from "../parts/live.js";
import { emptyState, errorState, load, remarks, report, withCode } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { download, get, post, Problem, remove, untilReady, url } from "../shell/api.js";
import { poller } from "../shell/freshness.js";
import { routesPanel } from "./figures.js";
import { backToEvals, tuner } from "./tuner.js";

const PAGE = 10;

/** @param {string} collection */
export function evalList(collection) {
  let isBusy = false;
  /** @param {Api.EvalJob} job */
  const name = (job) => [
    h("a.link", { href: addressOf(collection, "eval", job.id) }, dateAndTime(job.created_at)),
    h("p.note", isActive(job) ? progressOf(job) : counted(job.questions, "question")),
  ];
  const list = pagedList("evals", PAGE, (/** @type {{ evals: Api.EvalJob[] }} */ { evals }) => {
    isBusy = evals.some(isActive);
    if (!evals.length) {
      const purpose =
        "An eval shows how often each route is right on your own questions, and which thresholds would do better.";
      return emptyState("No evals yet", h("p", purpose));
    }
    return table(
      [
        { heading: "Started", cell: name, kind: "widest" },
        { heading: "Status", cell: (job) => statusBadge(job.status) },
        { heading: "Tokens", cell: (job) => whole(job.tokens), kind: "figure minor" },
        { heading: "Cost", cell: (job) => dollars(job.cost_usd), kind: "figure" },
      ],
      evals,
    );
  });
  const follow = poller(list.element, list.refresh, () => isBusy);
  return {
    element: h(
      "section.card",
      { "aria-label": "Evals" },
      h("h2.title", `Evals of ${collection}`),
      list.element,
    ),
    show: () => list.show({ collection }).then(follow),
    refresh: list.refresh,
  };
}

/** @param {string} collection @param {string} id */
export function evalJob(collection, id) {
  const results = h("div.stack");
  let [isBusy, hasResults] = [true, false];
  const view = liveView(
    () => get(url`evals/${id}`),
    (/** @type {Api.EvalJob} */ job) => {
      isBusy = isActive(job);
      if (!isBusy && !hasResults && hasRecords(job)) {
        hasResults = true;
        load(
          results,
          () => fetchResults(job),
          (content) => content,
        );
      }
      return summary(job);
    },
  );

  /** @param {Api.EvalJob} job */
  function summary(job) {
    const { status, questions, tokens, cost_usd, detail, notes } = job;
    const cancel = () => report(() => post(url`evals/${id}/cancel`).then(view.show));
    /** @param {string} path @param {string} file @param {string} label */
    const saver = (path, file, label) =>
      h("button", { onclick: () => report(() => download(url`evals/${id}/${path}`, file)) }, label);
    const about = dotted(
      counted(questions, "question"),
      counted(tokens, "token"),
      dollars(cost_usd),
    );
    return h(
      "section.stack",
      { "aria-label": "Eval" },
      h(
        "header.spread",
        h(
          "div",
          backToEvals(collection),
          h("h2.title", `Eval of ${dateAndTime(job.created_at)} `, statusBadge(status)),
          h("p.note", about),
        ),
        h(
          "div.actions",
          questions > 0 && saver("questions", "questions.jsonl", "Download the questions"),
          hasRecords(job) && saver("report.html", "report.html", "Download the report"),
          isActive(job)
            ? h("button", { onclick: cancel }, "Cancel")
            : h("button", { onclick: discard }, "Delete"),
        ),
      ),
      isActive(job) &&
        h(
          "div.card",
          h("strong", progressOf(job)),
          h("progress", { max: job.total, value: job.done || null, "aria-label": "Progress" }),
          h(
            "p.note",
            "It goes on if you leave this page. If you cancel it, the results so far stay.",
          ),
        ),
      !isActive(job) && status !== "done" && h("p.note", `It stopped early. ${progressOf(job)}.`),
      detail && h("p.notice.bad", h("span", withCode(detail))),
      remarks("warn", notes),
    );
  }

  async function discard() {
    const isDeleted = await promptDialog(
      {
        title: "Delete this eval?",
        action: "Delete",
        isDestructive: true,
        submit: () => remove(url`evals/${id}`),
      },
      h("p", "Its questions and results go for good. Thresholds that you applied stay."),
    );
    if (isDeleted) location.replace(addressOf(collection, "eval"));
  }

  view.show().then(poller(view.element, view.refresh, () => isBusy));
  return [view.element, results];
}

/** Questions with no accepted answers can't be tuned on, but still have their figures.
 * @param {Api.EvalJob} job */
async function fetchResults({ id, collection }) {
  const replay = () => untilReady(() => get(url`evals/${id}/tuning`));
  const { rows } = await get(url`evals/${id}/report`);
  try {
    return tuner(collection, await replay(), rows, replay);
  } catch (error) {
    if (error instanceof Problem && error.status === 422)
      return [errorState(error), routesPanel(rows)];
    throw error;
  }
}

/** @param {Api.EvalJob} job */
function isActive({ status }) {
  return status === "queued" || status === "running";
}

/** @param {Api.EvalJob} job */
function hasRecords({ stage, done }) {
  return stage === "asking" && done > 0;
}

/** @param {Api.EvalJob} job */
function progressOf({ status, stage, done, total }) {
  if (status === "queued") return "Waiting to start";
  return stage === "drafting"
    ? `Drafted ${whole(done)} of ${counted(total, "question")}`
    : `Asked ${whole(done)} of ${counted(total, "query", "queries")}`;
}
