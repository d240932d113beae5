// Tables, pages of them, and tabs.

import { get } from "../shell/api.js";
import { h } from "./dom.js";
import { whole } from "./format.js";
import { liveView } from "./live.js";

/** @import { Content } from "./dom.js" */
/** @template Row
 * @typedef {{ heading: string, cell(row: Row): Content, kind?: string }} Column
 * `kind` is the cells' class: `figure` aligns right, and `minor` is left out on a phone. */

/** @template Row @param {Column<Row>[]} columns @param {Row[]} rows */
export function table(columns, rows) {
  const headings = columns.map(({ heading, kind }) =>
    h(heading ? "th" : "td", { class: kind }, heading),
  );
  /** @param {Row} row */
  const cells = (row) => columns.map(({ cell, kind }) => h("td", { class: kind }, [cell(row)]));
  return h(
    "div.scrolls",
    h(
      "table",
      h("thead", h("tr", headings)),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** One of the API's lists, a page at a time.
 * @param {string} path @param {number} limit @param {(page: any) => Content} render */
export function pagedList(path, limit, render) {
  const view = liveView(fetchPage, (page) => [render(page), pager(page, turn)]);
  /** @type {import("../shell/api.js").Query} */
  let query = {};
  let offset = 0;

  /** @returns {Promise<Api.Page>} */
  async function fetchPage() {
    const page = await get(path, { ...query, limit, offset });
    if (!offset || offset < page.total) return page;
    offset = Math.max(offset - limit, 0); // the last page has just lost its last row
    return fetchPage();
  }

  /** @param {number} [to] */
  function turn(to = offset) {
    offset = to;
    return view.show();
  }

  /** The same query stays on its page.
   * @param {import("../shell/api.js").Query} asked @param {number} [at] */
  function show(asked, at) {
    const isSame = JSON.stringify(asked) === JSON.stringify(query);
    query = asked;
    return turn(at ?? (isSame ? offset : 0));
  }

  async function refresh() {
    if (view.element.isConnected) await view.refresh();
  }

  return { element: view.element, show, refresh };
}

/** @param {string} label @param {{ title: Content, href: string, isCurrent: boolean }[]} links */
export function tabs(label, links) {
  return h(
    "nav.tabs",
    { "aria-label": label },
    links.map(({ title, href, isCurrent }) =>
      h("a", { href, "aria-current": isCurrent && "page" }, [title]),
    ),
  );
}

/** @param {Api.Page} page @param {(offset: number) => void} turn */
function pager({ total, limit, offset }, turn) {
  if (total <= limit) return null;
  const last = Math.min(offset + limit, total);
  return h(
    "div.actions.pager",
    h("span.note", `${whole(offset + 1)}–${whole(last)} of ${whole(total)}`),
    h("button", { disabled: offset === 0, onclick: () => turn(offset - limit) }, "Previous"),
    h("button", { disabled: last === total, onclick: () => turn(last) }, "Next"),
  );
}
