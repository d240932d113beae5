// The API key. It is kept for this tab only, and sent only as a header.

import { promptDialog } from "../parts/dialog.js";
import { field, h } from "../parts/dom.js";

const STORED_AS = "trivium.key";

/** Calls that are refused together share one dialog. @type {Promise<boolean> | null} */
let asking = null;

export const keyButton = h(
  "button.quiet.forget",
  { onclick: forget, hidden: !currentKey() },
  "Forget key",
);

/** @param {Api.Key} key */
export function nameKey({ name, role }) {
  keyButton.textContent = `Forget ${role} key`;
  keyButton.title = name ?? "";
}

export function currentKey() {
  return sessionStorage.getItem(STORED_AS);
}

/** Resolves to whether the user gave one. @param {boolean} wasRefused */
export function askForKey(wasRefused) {
  asking ??= prompt(wasRefused).finally(() => (asking = null));
  return asking;
}

/** @param {boolean} wasRefused */
async function prompt(wasRefused) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    pattern: String.raw`\s*[!-~]+\s*`,
    title: "A key is ASCII, with no spaces.",
  });
  const isGiven = await promptDialog(
    { title: "This server needs a key", action: "Use key" },
    wasRefused && h("p.notice.bad", { role: "alert" }, "That key wasn't accepted."),
    field("API key", input),
    h(
      "p.note",
      "It is kept until you close this tab. ",
      h("code", "trivium keys new"),
      " makes one.",
    ),
  );
  if (isGiven) sessionStorage.setItem(STORED_AS, input.value.trim());
  keyButton.hidden = !currentKey();
  return isGiven;
}

/** Reloading also drops everything that the key was shown. */
function forget() {
  sessionStorage.removeItem(STORED_AS);
  location.reload();
}
