// Spans of time as bars on one axis, so that overlaps and waits show.

import { h } from "./dom.js";
import { duration } from "./format.js";

/**
 * @typedef {object} Span
 * @property {import("./dom.js").Content} name
 * @property {number} startMs
 * @property {number} endMs
 * @property {number} [tookMs] If the axis leaves some of it out.
 * @property {string} [remark]
 * @property {boolean} [hasFailed]
 */

/** @param {Span[]} spans @param {number} totalMs */
export function timeline(spans, totalMs) {
  const length = Math.max(totalMs, ...spans.map((span) => span.endMs)) || 1;
  const rows = spans.map(({ name, startMs, endMs, tookMs = endMs - startMs, remark, hasFailed }) =>
    h(
      hasFailed ? "li.has-failed" : "li",
      h("span", [name]),
      h(
        "span.track",
        h("span.fill", { "--from": startMs / length, "--share": (endMs - startMs) / length }),
      ),
      h("span.figure", duration(tookMs)),
      remark && h("span.note", remark),
    ),
  );
  return rows.length > 0 && h("ol.gauges.timeline", { "aria-label": "Timeline" }, rows);
}
