// The server erases a run when one of its documents is deleted. This does the same for what only
// the page holds: comparisons, precedents, and answers on a server that records no runs.

import { get } from "../shell/api.js";
import { fetchCollection } from "../shell/collections.js";

const PAGE = 1000; // the most that the server lists at a time

/** The same object if all its documents are still there.
 * @template {Api.Response} Held
 * @param {string} collection @param {Held} response @param {boolean} isRecorded
 * @returns {Promise<Held>} */
export async function withoutDeleted(collection, response, isRecorded) {
  const { sources, precedents } = response;
  const own = isRecorded ? [] : sources.map((source) => source.document_id);
  const ids = new Set([...own, ...precedents.flatMap((each) => each.document_ids)]);
  const gone = await deletedAmong(collection, [...ids]);
  if (!gone.length) return response;
  const kept = precedents.filter((each) => !each.document_ids.some((id) => gone.includes(id)));
  if (!own.some((id) => gone.includes(id))) return { ...response, precedents: kept };
  const warnings = [{ code: "source_deleted", message: "A document that it used was deleted." }];
  const nothing = {
    sources: [],
    paths: [],
    hops: [],
    workers: [],
    computation: null,
    resolved_query: null,
  };
  const routing = { ...response.routing, reason: "" };
  return { ...response, ...nothing, answer: null, precedents: kept, routing, warnings };
}

/** @param {string} collection @param {string[]} ids */
async function deletedAmong(collection, ids) {
  const size = ids.length && ((await fetchCollection(collection))?.documents ?? 0);
  if (!size) return ids;
  const searches = size <= PAGE ? [{}] : ids.map((name) => ({ name }));
  const pages = await Promise.all(
    searches.map((search) => get("documents", { collection, ...search, limit: PAGE })),
  );
  const held = new Set(pages.flatMap((page) => page.documents).map((each) => each.id));
  return ids.filter((id) => !held.has(id));
}
