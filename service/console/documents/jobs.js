// Background jobs, the newest first, followed until they end.

import { statusBadge } from "../parts/badges.js";
import { checkbox, h } from "../parts/dom.js";
import { ago, counted, dotted, tally, whole } from "../parts/format.js";
import { pagedList } from "../parts/lists.js";
import { failures, remarks, report, withCode } from "../parts/states.js";
import { post, url } from "../shell/api.js";
import { poller } from "../shell/freshness.js";

const PAGE = 5;
const SETTLE_MS = 15_000; // a cancelled job still records the step that it was taking

/** @param {string} collection @param {() => void} onProgress */
export function jobList(collection, onProgress) {
  const onlyFailures = h("input", { type: "checkbox", onchange: show });
  let [isBusy, settledAt] = [false, 0];
  /** @type {string | undefined} */
  let progressBefore;

  const list = pagedList("jobs", PAGE, (/** @type {{ jobs: Api.Job[] }} */ { jobs }) => {
    const progress = String(jobs.map(({ id, done, status }) => [id, done, status]));
    if (progress !== (progressBefore ?? progress)) onProgress();
    progressBefore = progress;
    isBusy = jobs.some(isActive);
    if (jobs.length) return h("ul.rows", jobs.map(row));
    return h(
      "p.note",
      onlyFailures.checked ? "No job has failed." : "Uploads are listed here for 30 days.",
    );
  });
  const follow = poller(list.element, list.refresh, () => isBusy || Date.now() < settledAt);

  async function show() {
    await list.show({ collection, only_failures: onlyFailures.checked });
    follow();
  }

  /** A new job is on the first page, among those that haven't failed. */
  async function showNewest() {
    onlyFailures.checked = false;
    await list.show({ collection, only_failures: false }, 0);
    follow();
  }

  /** @param {Api.Job} job */
  function row(job) {
    const cancel = async () => {
      await report(() => post(url`jobs/${job.id}/cancel`), "Cancelled. What was indexed stays.");
      settledAt = Date.now() + SETTLE_MS;
      show();
    };
    const { added, replaced, unchanged, warnings } = job.result;
    const counts = tally({ added, replaced, unchanged, failed: job.errors.length });
    return h(
      "li.job",
      h(
        "div.spread",
        h("strong", progressOf(job)),
        statusBadge(job.status === "done" && job.errors.length ? "with_errors" : job.status),
      ),
      job.status === "running" &&
        h("progress", { max: job.total, value: job.done || null, "aria-label": "Progress" }),
      h(
        "div.spread",
        h("span.note", dotted(counts, ago(job.created_at))),
        isActive(job) && h("button.quiet", { onclick: cancel, "data-job": job.id }, "Cancel"),
      ),
      job.detail && h("p.notice.bad", h("span", withCode(job.detail))),
      failures(job.errors),
      remarks("warn", warnings),
    );
  }

  const element = h(
    "section.card",
    { "aria-label": "Jobs", onclick: follow }, // another page may hold a job that is running
    h("header.spread", h("h2.note", "Jobs"), checkbox("Only failures", onlyFailures)),
    list.element,
  );
  return { element, show, showNewest, refresh: () => list.refresh().then(follow) };
}

/** @param {Api.Job} job */
function isActive({ status }) {
  return status === "queued" || status === "running";
}

/** @param {Api.Job} job */
function progressOf({ enrichment, done, total }) {
  if (enrichment) return `Enriching: ${counted(enrichment.facts, "fact")}`;
  return done < total ? `${whole(done)} of ${counted(total, "file")}` : counted(total, "file");
}
