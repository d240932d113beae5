// Documents: adding them, watching them being indexed, reading and deleting them.

import { promptDialog } from "../parts/dialog.js";
import { field, h } from "../parts/dom.js";
import { counted, dotted } from "../parts/format.js";
import { emptyState, load } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { remove, url } from "../shell/api.js";
import { fetchCollection } from "../shell/collections.js";
import { isUnfilteredAdmin } from "../shell/role.js";
import { jobList } from "./jobs.js";
import { documentList } from "./list.js";
import { uploader } from "./upload.js";

/** @param {string} collection */
export function documentsScreen(collection) {
  const contents = h("section.card.stack", { "aria-label": "Documents" });
  const list = documentList(collection, showContents);
  const jobs = jobList(collection, showContents);

  function showContents() {
    return load(
      contents,
      () => fetchCollection(collection),
      (found) => {
        if (found) list.show({ collection });
        const actions = h(
          "div.actions",
          h("button", { onclick: newCollection }, "New collection"),
          found &&
            isUnfilteredAdmin() &&
            h("button", { onclick: () => deleteCollection(found) }, "Delete collection"),
        );
        return [
          h("header.spread", h("div", h("h2", collection), found && size(found)), actions),
          found?.documents ? list.element : nothingYet(collection),
        ];
      },
    );
  }

  /** @param {Api.Collection} found */
  async function deleteCollection({ documents }) {
    const submit = () => remove(url`collections/${collection}`);
    const isDeleted = await promptDialog(
      { title: `Delete ${collection}?`, action: "Delete", isDestructive: true, submit },
      h("p", `Its runs, its jobs and its ${counted(documents, "document")} go with it, for good.`),
    );
    if (isDeleted) show();
  }

  function show() {
    showContents();
    jobs.show();
  }

  const adding = h("div.stack", uploader(collection, jobs.showNewest), jobs.element);
  return {
    element: h("div.columns.aside-first", adding, contents),
    show,
    refresh: () => Promise.all([list.refresh(), jobs.refresh()]),
  };
}

/** @param {Api.Collection} found */
function size({ documents, passages }) {
  const counts = [counted(documents, "document"), counted(passages, "passage")];
  return h("p.note", dotted(...counts));
}

/** @param {string} collection */
function nothingYet(collection) {
  return emptyState(
    "No documents yet",
    h("p", "Drop some on this page, or index a folder from the command line:"),
    h("code", `trivium ingest FOLDER --collection ${collection}`),
  );
}

async function newCollection() {
  const name = h("input", {
    required: true,
    pattern: String.raw`[\p{L}\p{N}_][\p{L}\p{N}_.\-]{0,63}`,
    title: "Up to 64 letters, digits, _, . or -, and not . or - first.",
  });
  const isGiven = await promptDialog(
    { title: "New collection", action: "Continue" },
    field("Name", name),
    h("p.note", "It comes to exist with its first document."),
  );
  if (isGiven) location.hash = addressOf(name.value, "documents");
}
