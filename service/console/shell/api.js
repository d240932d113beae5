// Every call to the server. A refusal becomes a Problem, and a 401 asks who the user is.

import { askWhoItIs, currentKey } from "./credentials.js";
import { tellOtherTabs } from "./freshness.js";

/** @typedef {Record<string, string | number | boolean>} Query */

// The server ends some refusals with the request that a program should make instead.
const ADVICE_FOR_PROGRAMS = /(?<=\.) [^.]*\b(?:GET|POST|DELETE) \/.*$/;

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
  tellOtherTabs();
}

/** A plain link couldn't carry a key. @param {string} path @param {string} name */
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(path, {})).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** @param {string} path @param {object} [body] @param {AbortSignal} [signal] */
export function postForResponse(path, body = {}, signal) {
  if (body instanceof FormData) return send(path, { method: "POST", body, signal });
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", body: JSON.stringify(body), headers, signal });
}

/** Repeats a call for as long as the server says when to come back.
 * @template T @param {() => Promise<T>} call @param {() => void} [onWait] */
export async function untilReady(call, onWait) {
  while (true) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof Problem && error.status === 503 && error.retryAfterS)) throw error;
      onWait?.();
      await new Promise((resume) => setTimeout(resume, error.retryAfterS * 1000));
    }
  }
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
    throw new Problem("Trivium can't be reached. Check your connection, and that it is running.");
  });
  if (response.ok) return response;
  const { status } = response;
  const body = await response.json().catch(() => null); // a proxy's errors aren't problem documents
  if (status === 401) {
    const hasNewKey = Boolean(currentKey()) && key !== currentKey();
    if (hasNewKey || (await askWhoItIs(body?.sign_in_url))) return send(path, request);
    throw new Problem(body?.sign_in_url ? "Sign in to go on." : "This server needs a key.", status);
  }
  const detail = body?.detail ?? `The server answered with status ${status}.`;
  const retryAfterS = Number(response.headers.get("Retry-After"));
  throw new Problem(String(detail).replace(ADVICE_FOR_PROGRAMS, ""), status, retryAfterS);
}
