// A collection's documents, each to read or delete.

import { promptDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { whole } from "../parts/format.js";
import { pagedList, table } from "../parts/lists.js";
import { openReader } from "../parts/reader.js";
import { remarks } from "../parts/states.js";
import { remove, url } from "../shell/api.js";

const PAGE = 25;

/** @param {string} collection @param {() => void} onDeleted */
export function documentList(collection, onDeleted) {
  /** @param {Api.DocumentSummary} document */
  function name({ id, title, warnings }) {
    const open = () => openReader(collection, { document_id: id, text: "" });
    return [
      h("button.link", { onclick: open }, title || id),
      title && h("p.note", id),
      remarks("warn", warnings),
    ];
  }

  /** @param {Api.DocumentSummary} document */
  function deleteButton({ id }) {
    const attributes = { "aria-label": `Delete ${id}`, onclick: () => deleteDocument(id) };
    return h("button.quiet", attributes, "Delete");
  }

  /** @param {string} id */
  async function deleteDocument(id) {
    const submit = () => remove(url`documents/${id}`, { collection });
    const isDeleted = await promptDialog(
      { title: "Delete this document?", action: "Delete", isDestructive: true, submit },
      h("p", h("strong", id), " will no longer be found or cited. Your own file stays."),
      h("p", "Past answers that drew on it are erased too, with their feedback, for good."),
    );
    if (isDeleted) onDeleted();
  }

  return pagedList("documents", PAGE, (/** @type {{ documents: Api.DocumentSummary[] }} */ page) =>
    table(
      [
        { heading: "Document", cell: name },
        { heading: "Passages", cell: (each) => whole(each.passages), kind: "figure minor" },
        { heading: "", cell: deleteButton, kind: "figure" },
      ],
      page.documents,
    ),
  );
}
