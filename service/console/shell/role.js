// What the caller may do. The server enforces it; the console only leaves out what would be refused.

import { get } from "./api.js";

/** @type {Api.Key | undefined} */
let own;
let latest = {};

/** In that collection, or else the highest in any. @param {string} [collection] */
export async function fetchRole(collection) {
  const turn = (latest = {});
  const key = await get("key", collection ? { collection } : {});
  if (turn === latest) own = key;
}

export function caller() {
  return own;
}

export function mayWrite() {
  return own?.role === "write" || isAdmin();
}

export function isAdmin() {
  return own?.role === "admin";
}

/** What applies to everyone, such as thresholds, takes an admin who sees every document. */
export function isUnfilteredAdmin() {
  return isAdmin() && !own?.has_filter;
}

export function mayRunEvals() {
  return isUnfilteredAdmin() && !own?.has_daily_limit;
}
