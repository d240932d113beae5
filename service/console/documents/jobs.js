// The latest background jobs, followed until they end.

import { statusBadge } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { ago, counted, dotted, whole } from "../parts/format.js";
import { load, remarks, report, withCode } from "../parts/states.js";
import { get, post, url } from "../shell/api.js";
import { mayWrite } from "../shell/role.js";

const FETCHED = 50;
const ENDED_SHOWN = 3;
const POLL_MS = { first: 250, slowest: 3000 }; // it slows, to spare a key's rate limit

/** @param {string} collection @param {() => void} onProgress */
export function jobList(collection, onProgress) {
  const element = h("div");
  /** Those that began or ran while the user watched, which all stay listed. @type {Set<string>} */
  const followed = new Set();
  /** @type {string | undefined} */
  let progressBefore;
  let timer = 0;

  /** @param {number} [delay] */
  function watch(delay = POLL_MS.first) {
    clearTimeout(timer);
    load(
      element,
      () => get("jobs", { collection, limit: FETCHED }),
      ({ jobs }) => {
        follow(jobs, delay);
        const shown = /** @type {Api.Job[]} */ (jobs).filter(
          (job, place) => place < ENDED_SHOWN || followed.has(job.id),
        );
        return shown.length > 0 && panel("Jobs", h("ul.rows", shown.map(row)));
      },
    );
  }

  /** @param {Api.Job[]} jobs @param {number} delay */
  function follow(jobs, delay) {
    const active = jobs.filter(isActive);
    for (const job of active) followed.add(job.id);
    const progress = String(jobs.map(({ id, done, status }) => [id, done, status]));
    if (progress !== (progressBefore ?? progress)) onProgress();
    progressBefore = progress;
    if (active.length && element.isConnected) {
      timer = setTimeout(() => watch(Math.min(delay * 1.3, POLL_MS.slowest)), delay);
    }
  }

  /** @param {Api.Job} job */
  function row(job) {
    const cancel = async () => {
      await report(() => post(url`jobs/${job.id}/cancel`), "Cancelled. What was indexed stays.");
      watch();
    };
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
        h("span.note", dotted(...counts(job), ago(job.created_at))),
        isActive(job) &&
          mayWrite() &&
          h("button.quiet", { onclick: cancel, "data-job": job.id }, "Cancel"),
      ),
      job.detail && h("p.notice.bad", h("span", withCode(job.detail))),
      remarks(
        "bad",
        job.errors.map((error) => error.detail),
      ),
      remarks("warn", job.result.warnings),
    );
  }

  return { element, watch: () => watch() };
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

/** @param {Api.Job} job */
function counts({ result: { added, replaced, unchanged }, errors }) {
  return Object.entries({ added, replaced, unchanged, failed: errors.length })
    .filter(([, count]) => count)
    .map(([what, count]) => `${whole(count)} ${what}`);
}
