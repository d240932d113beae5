// What stands in for content: loading, nothing yet, and errors.

import { byId, h, put } from "./dom.js";

/** @import { Content } from "./dom.js" */

const TOAST_MS = 6000;

/** The newest load into each element, so that a slow one can't overwrite it.
 * @type {WeakMap<Element, object>} */
const newest = new WeakMap();

/** Fills `target` with what `render` makes of the fetched data, or with the error and a way to retry.
 * @template T
 * @param {HTMLElement} target @param {() => Promise<T>} fetch @param {(data: T) => Content} render */
export async function load(target, fetch, render) {
  const turn = {};
  newest.set(target, turn);
  target.ariaBusy = "true";
  try {
    const data = await fetch();
    if (newest.get(target) === turn) putKeepingFocus(target, render(data));
  } catch (error) {
    if (newest.get(target) === turn)
      put(
        target,
        errorState(error, () => load(target, fetch, render)),
      );
  } finally {
    if (newest.get(target) === turn) target.ariaBusy = null;
  }
}

/** Redrawing must not throw a keyboard back to the top of the page.
 * @param {HTMLElement} target @param {Content} content */
export function putKeepingFocus(target, content) {
  const held = target.contains(document.activeElement) ? document.activeElement : null;
  put(target, content);
  if (!held) return;
  const twin = [...target.querySelectorAll(held.localName)].find((each) => each.isEqualNode(held));
  if (!twin) target.tabIndex = -1;
  /** @type {HTMLElement} */ (twin ?? target).focus({ preventScroll: true });
}

/** @param {string} title @param {...Content} advice */
export function emptyState(title, ...advice) {
  return h("div.empty", h("h2", title), advice);
}

/** @param {unknown} error @param {() => void} [retry] */
export function errorState(error, retry) {
  return h(
    "div.notice.bad",
    { role: "alert" },
    h("span", withCode(messageOf(error))),
    retry && h("button", { type: "button", onclick: retry }, "Try again"),
  );
}

/** @param {"bad" | "warn"} tone @param {string[]} messages */
export function remarks(tone, messages) {
  const items = messages.map((message) => h("li", withCode(message)));
  return items.length > 0 && h(`ul.notice.remarks.${tone}`, items);
}

/** Each under its file's name, unless it gives that itself. @param {Api.FileError[]} errors */
export function failures(errors) {
  return remarks(
    "bad",
    errors.map(({ file, detail }) => (detail.includes(file) ? detail : `${file}: ${detail}`)),
  );
}

/** The server's messages put commands in backticks. @param {string} message */
export function withCode(message) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

/** Runs what a button does, and says how it went.
 * @param {() => Promise<unknown>} action @param {string} [success] */
export async function report(action, success) {
  try {
    await action();
    if (success) tell(success);
  } catch (error) {
    toast(errorState(error));
  }
}

/** @param {string} news */
export function tell(news) {
  toast(h("p.notice.good", news));
}

/** For screen readers only. @param {string} message */
export function announce(message) {
  toast(h("p.visually-hidden", message));
}

/** @param {HTMLElement} notice */
function toast(notice) {
  put(byId("toast"), notice);
  setTimeout(() => notice.remove(), TOAST_MS);
}

/** @param {unknown} error */
function messageOf(error) {
  if (error instanceof TypeError) console.error(error); // the console's own bug
  return error instanceof Error ? error.message : String(error);
}
