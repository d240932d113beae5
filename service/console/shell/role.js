// What the key may do. The server enforces it; the console only leaves out what would be refused.

import { get } from "./api.js";

/** @type {Api.Key | undefined} */
let own;

export async function fetchRole() {
  return /** @type {Api.Key} */ (own = await get("key"));
}

export function mayWrite() {
  return own?.role !== "read";
}

export function seesEveryRun() {
  return own?.role === "admin";
}

export function mayDeleteCollections() {
  return own?.role === "admin" && !own.has_filter;
}
