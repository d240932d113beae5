// A file dropped by itself may be a new version of one that came in a folder, whose id is longer.

import { promptDialog } from "../parts/dialog.js";
import { field, h } from "../parts/dom.js";
import { get } from "../shell/api.js";
import { fetchCollection } from "../shell/collections.js";

/** @import { Picked } from "../parts/drop-zone.js" */

const MOST_ASKED_ABOUT = 10; // files. More than that is a load, and not an update
const MOST_OFFERED = 20;

/** Resolves to the files under the ids that the user chose, or to null if they cancel.
 * @param {string} collection @param {Picked[]} picked */
export async function withChosenIds(collection, picked) {
  const lone = picked.filter(({ path }) => !path.includes("/"));
  if (lone.length > MOST_ASKED_ABOUT || !(await fetchCollection(collection))) return picked;
  /** @type {Map<string, HTMLSelectElement>} */
  const choices = new Map();
  for (const { path } of lone) {
    const ids = await idsNamed(collection, path);
    if (ids.length && !ids.includes(path)) choices.set(path, choice(path, ids));
  }
  if (!choices.size) return picked;
  const isChosen = await promptDialog(
    { title: "Is this a new version?", action: "Continue" },
    h("p", "A document of the same name is here already, in a folder."),
    [...choices].map(([path, select]) => field(path, select)),
  );
  const idOf = (/** @type {string} */ path) => choices.get(path)?.value ?? path;
  return isChosen ? picked.map(({ path, file }) => ({ path: idOf(path), file })) : null;
}

/** @param {string} collection @param {string} name @returns {Promise<string[]>} */
async function idsNamed(collection, name) {
  const { documents } = await get("documents", { collection, name, limit: MOST_OFFERED });
  return documents.map((/** @type {Api.DocumentSummary} */ each) => each.id);
}

/** @param {string} path @param {string[]} ids */
function choice(path, ids) {
  return h(
    "select",
    ids.map((id) => h("option", { value: id }, `Replace ${id}`)),
    h("option", { value: path }, "Add it as another document"),
  );
}
