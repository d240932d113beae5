// Every call to the server. A refusal becomes a Problem, and a 401 asks for a key and tries again.

import { askForKey, currentKey } from "./key.js";

/** @typedef {Record<string, string | number | boolean>} Query */

export class Problem extends Error {
  /** @param {string} detail @param {number} [status] @param {number} [retryAfterS] */
  constructor(detail, status = 0, retryAfterS = 0) {
    super(detail);
    this.status = status;
    this.retryAfterS = retryAfterS;
  }
}

/** A template tag that makes each value one segment of a path, slashes and all.
 * @param {TemplateStringsArray} literals @param {...string} values */
export function url(literals, ...values) {
  return String.raw(literals, ...values.map(encodeURIComponent));
}

/** @param {string} path @param {Query} [query] @returns {Promise<any>} */
export async function get(path, query) {
  return (await send(withQuery(path, query), {})).json();
}

/** @param {string} path @param {object} [body] @param {AbortSignal} [signal]
 * @returns {Promise<any>} */
export async function post(path, body, signal) {
  return (await postForResponse(path, body, signal)).json();
}

/** @param {string} path @param {Query} [query] */
export async function remove(path, query) {
  await send(withQuery(path, query), { method: "DELETE" });
}

/** @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
export function postForResponse(path, body = {}, signal) {
  if (body instanceof FormData) return send(path, { method: "POST", body, signal });
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", body: JSON.stringify(body), headers, signal });
}

/** @param {number} seconds */
export function pause(seconds) {
  return new Promise((resume) => setTimeout(resume, seconds * 1000));
}

/** @param {string} path @param {Query} [query] */
function withQuery(path, query = {}) {
  const pairs = Object.entries(query).map(([name, value]) => [name, String(value)]);
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

/** @param {string} path @param {RequestInit} request @returns {Promise<Response>} */
async function send(path, request) {
  const key = currentKey();
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...request, headers }).catch((error) => {
    if (request.signal?.aborted) throw error;
    throw new Problem("Trivium can't be reached. Check that `trivium serve` is running.");
  });
  if (response.ok) return response;
  const problem = await problemIn(response);
  if (problem.status === 401 && (key !== currentKey() || (await askForKey(Boolean(key))))) {
    return send(path, request);
  }
  throw problem;
}

/** A proxy's errors aren't problem documents. @param {Response} response */
async function problemIn(response) {
  const { status, headers } = response;
  const body = await response.json().catch(() => null);
  const detail = body?.detail ?? `The server answered with status ${status}.`;
  return new Problem(detail, status, Number(headers.get("Retry-After")));
}
