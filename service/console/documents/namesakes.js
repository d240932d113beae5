// A browser doesn't say where a dropped file or folder came from. So when it looks like something
// that is stored, only the user can tell a new version from a namesake.

import { promptDialog } from "../parts/dialog.js";
import { field, h } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { get } from "../shell/api.js";
import { fetchCollection } from "../shell/collections.js";

/** @import { Picked } from "../parts/drop-zone.js" */
/** @typedef {{ label: string, idOf(path: string): string }} Option */

const PAGE = 1000; // the most that the server lists at a time

/** Resolves to the files under the ids that the user chose, or to null if they cancel.
 * @param {string} collection @param {Picked[]} picked */
export async function withChosenIds(collection, picked) {
  const paths = picked.map(({ path }) => path);
  const stored = await storedIds(collection, paths);
  const prefixes = prefixesOf(paths, stored);
  const questions = new Map(
    [...Map.groupBy(paths, topOf)].flatMap(([top, own]) => {
      const ways = replacements(top, own, stored, prefixes);
      return ways.length ? [[top, choice(ways, addition(top, own, stored))]] : [];
    }),
  );
  if (!questions.size) return picked;
  const isChosen = await promptDialog(
    { title: "Is this a new version?", action: "Continue" },
    h("p", "Documents of the same names are here already."),
    [...questions].map(([top, { select }]) => field(top, select)),
  );
  const idOf = (/** @type {string} */ path) => questions.get(topOf(path))?.idOf(path) ?? path;
  return isChosen ? picked.map(({ path, file }) => ({ path: idOf(path), file })) : null;
}

/** At least those with one of the files' names, in as few requests as may be.
 * @param {string} collection @param {string[]} paths */
async function storedIds(collection, paths) {
  const size = (await fetchCollection(collection))?.documents ?? 0;
  const names = [...new Set(paths.map((path) => path.slice(path.lastIndexOf("/") + 1)))];
  const searches = names.length < size / PAGE ? names.map((name) => ({ name })) : [{}];
  /** @type {Set<string>} */
  const ids = new Set();
  for (const search of size ? searches : []) {
    for (let offset = 0, total = 1; offset < total; offset += PAGE) {
      const page = await get("documents", { collection, ...search, limit: PAGE, offset });
      for (const { id } of page.documents) ids.add(id);
      total = page.total;
    }
  }
  return ids;
}

/** For each path, what stands before it in the ids that end with it.
 * @param {string[]} paths @param {Set<string>} stored */
function prefixesOf(paths, stored) {
  const found = new Map(paths.map((path) => [path, /** @type {string[]} */ ([])]));
  for (const id of stored) {
    for (const end of endsOf(id)) found.get(end)?.push(id.slice(0, -end.length));
  }
  return found;
}

/** What was dropped may be stored as it is, inside another folder, or without its outer folders.
 * @param {string} top @param {string[]} paths @param {Set<string>} stored
 * @param {Map<string, string[]>} prefixes @returns {Option[]} */
function replacements(top, paths, stored, prefixes) {
  const places = Map.groupBy(
    paths.flatMap((path) => prefixes.get(path) ?? []),
    (prefix) => prefix,
  );
  const options = [...places]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([prefix, { length }]) => ({
      label: `Replace ${top === paths[0] ? "" : `${counted(length, "document")} in `}${prefix}${top}`,
      idOf: (/** @type {string} */ path) => prefix + path,
    }));
  const idOf = (/** @type {string} */ path) => endsOf(path).find((end) => stored.has(end)) ?? path;
  const moved = paths.filter((path) => idOf(path) !== path);
  if (!moved.length) return options;
  const count = paths.filter((path) => stored.has(idOf(path))).length;
  const label = `Replace ${counted(count, "document")}, such as ${idOf(moved[0])}`;
  return [...options, { label, idOf }];
}

/** @param {string} top @param {string[]} paths @param {Set<string>} stored @returns {Option} */
function addition(top, paths, stored) {
  let prefix = "";
  for (let n = 2; paths.some((path) => stored.has(prefix + path)); n++) prefix = `${n}/`;
  return { label: `Keep both: add it as ${prefix}${top}`, idOf: (path) => prefix + path };
}

/** Of several things that it could replace, none is chosen for the user.
 * @param {Option[]} replacing @param {Option} adding */
function choice(replacing, adding) {
  const options = [...replacing, adding];
  const select = h(
    "select",
    { required: true },
    replacing.length > 1 && h("option", { value: "" }, "Choose…"),
    options.map(({ label }, value) => h("option", { value }, label)),
  );
  return { select, idOf: (/** @type {string} */ path) => options[Number(select.value)].idOf(path) };
}

/** The file or folder that was dropped. @param {string} path */
function topOf(path) {
  return path.split("/")[0];
}

/** The path, and then the same with each outer folder taken off. @param {string} path */
function endsOf(path) {
  return path.split("/").map((_, place, parts) => parts.slice(place).join("/"));
}
