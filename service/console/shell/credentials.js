// Signing in, or giving a key. A key is kept for this tab only, and sent only as a header.

import { promptDialog, showDialog } from "../parts/dialog.js";
import { field, h } from "../parts/dom.js";

const STORED_AS = "trivium.key";

/** Calls that are refused together share one dialog. @type {Promise<boolean> | null} */
let asking = null;

export function currentKey() {
  return sessionStorage.getItem(STORED_AS);
}

/** Resolves to whether the user gave a key. Signing in leaves the page.
 * @param {string} [signInUrl] If the server has sign-in. */
export function askWhoItIs(signInUrl) {
  asking ??= ask(signInUrl).finally(() => (asking = null));
  return asking;
}

/** @param {string} [signInUrl] */
async function ask(signInUrl) {
  const wasRefused = Boolean(currentKey());
  sessionStorage.removeItem(STORED_AS); // the server would refuse it even beside a good session
  if (signInUrl && !(await prefersKey(signInUrl, wasRefused))) return false;
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "A key is ASCII, with no spaces.",
  });
  const isGiven = await promptDialog(
    { title: signInUrl ? "Use a key" : "This server needs a key", action: "Use key" },
    wasRefused && !signInUrl && refusal(),
    field("API key", input),
    h("p.note", "Whoever runs this server can give you one. It is kept until you close this tab."),
  );
  if (isGiven) sessionStorage.setItem(STORED_AS, input.value.trim());
  return isGiven;
}

/** It never redirects unasked, or signing out would sign straight back in.
 * @param {string} signInUrl @param {boolean} wasRefused */
async function prefersKey(signInUrl, wasRefused) {
  const href = `${signInUrl}?${new URLSearchParams({ next: `/${location.hash}` })}`;
  const title = "Sign in to Trivium";
  const dialog = h(
    "dialog.prompt",
    { "aria-label": title },
    h(
      "div.stack.sign-in",
      h("img", { src: "console/icon.svg", alt: "" }),
      h("h2", title),
      wasRefused ? refusal() : h("p.note", "Ask questions, and get answers from your documents."),
      h("a.button.primary", { href }, "Sign in"),
      h("button.quiet", { onclick: () => dialog.close("key") }, "Use a key instead"),
    ),
  );
  return (await showDialog(dialog)) === "key";
}

function refusal() {
  return h("p.notice.bad", { role: "alert" }, "That key wasn't accepted.");
}
