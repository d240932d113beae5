// Sources: the places that the server keeps a collection in step with.

import { statusBadge } from "../parts/badges.js";
import { h } from "../parts/dom.js";
import { ago, dateAndTime, dotted, duration, every, fromNow, tally } from "../parts/format.js";
import { liveView } from "../parts/live.js";
import { snippet } from "../parts/snippet.js";
import { emptyState, failures, report, withCode } from "../parts/states.js";
import { get, post, url } from "../shell/api.js";
import { poller } from "../shell/freshness.js";

/** @param {string} collection */
export function sourcesScreen(collection) {
  let isBusy = false;
  const view = liveView(
    () => get("sources", { collection }),
    (/** @type {{ sources: Api.SyncedSource[] }} */ { sources }) => {
      isBusy = sources.some(isUnderWay);
      if (isBusy) follow();
      return sources.length ? [heading(collection), sources.map(card)] : none(collection);
    },
  );
  const follow = poller(view.element, view.refresh, () => isBusy);
  view.element.classList.add("stack");

  /** @param {Api.SyncedSource} source */
  function card(source) {
    const { name, kind, location, every_s, status, next_run_at, last_run } = source;
    const sync = () => report(() => post(url`sources/${name}/sync`).then(view.show));
    const next = !isUnderWay(source) && `next ${fromNow(next_run_at)}`;
    const attributes = {
      "aria-label": `Sync ${name} now`,
      "aria-disabled": isUnderWay(source) && "true",
      onclick: () => isUnderWay(source) || sync(),
    };
    return h(
      "article.card",
      { "aria-label": name },
      h(
        "header.spread",
        h(
          "div",
          h(
            "h2.title",
            name,
            " ",
            statusBadge(status === "done" && last_run?.errors.length ? "with_errors" : status),
          ),
          h("p.note", dotted(kind, location)),
        ),
        h("button", attributes, "Sync now"),
      ),
      status === "running" && h("progress", { "aria-label": "Syncing" }),
      last_run ? lastRun(last_run) : h("p", "It hasn't finished a run yet."),
      h("p.note", dotted(`Synced ${every(every_s)}`, next)),
    );
  }

  return view;
}

/** @param {Api.SyncedSource} source */
function isUnderWay({ status }) {
  return status === "waiting" || status === "running";
}

/** @param {NonNullable<Api.SyncedSource["last_run"]>} run */
function lastRun({ started_at, finished_at, added, replaced, removed, unchanged, detail, errors }) {
  const took = `took ${duration(Date.parse(finished_at) - Date.parse(started_at))}`;
  const counts = tally({ added, replaced, removed, unchanged, failed: errors.length });
  return [
    h(
      "p",
      h("strong", counts || "Nothing was changed"),
      h(
        "span.note",
        { title: dateAndTime(started_at) },
        ` ${dotted(`Last run ${ago(started_at)}`, took)}`,
      ),
    ),
    detail && h("p.notice.bad", h("span", withCode(detail))),
    failures(errors),
  ];
}

/** @param {string} collection */
function heading(collection) {
  return h(
    "header",
    h("h2.title", `Sources of ${collection}`),
    h(
      "p.note",
      "Only changes are fetched. A source that is down, or comes back empty, deletes nothing.",
    ),
  );
}

/** @param {string} collection */
function none(collection) {
  const toml = `[sources.handbook]\nurl = "/srv/handbook"\ncollection = ${JSON.stringify(collection)}\n`;
  return emptyState(
    `${collection} has no sources`,
    h(
      "p",
      withCode(
        "The server can keep it in step with a folder, a git repository, object storage or a web site. Declare one in its `trivium.toml`, and restart it.",
      ),
    ),
    snippet(toml, "the example"),
  );
}
