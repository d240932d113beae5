// Modal dialogs. The browser traps the focus, closes on Escape and gives the focus back.

import { h, put, submitting } from "./dom.js";
import { errorState } from "./states.js";

/** @import { Content } from "./dom.js" */

/** @param {HTMLDialogElement} dialog @returns {Promise<string>} Its return value. */
export function showDialog(dialog) {
  document.body.append(dialog);
  dialog.addEventListener("mousedown", (event) => {
    if (event.target === dialog) dialog.close(); // its content covers all but the backdrop
  });
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

/** Resolves to whether the user went ahead. If `submit` fails, the dialog stays open and says why.
 * @param {{ title: string, action: string, isDestructive?: boolean, submit?(): Promise<unknown> }} question
 * @param {...Content} content */
export async function promptDialog({ title, action, isDestructive, submit }, ...content) {
  const status = h("div");
  const go = h(isDestructive ? "button.danger" : "button.primary", action);

  async function goAhead() {
    if (go.ariaDisabled) return; // `disabled` would drop the focus
    go.ariaDisabled = "true";
    put(status, submit && h("p.note.working", "Working…"));
    try {
      await submit?.();
      dialog.close(action);
    } catch (error) {
      put(status, errorState(error));
      go.ariaDisabled = null;
    }
  }

  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form.stack",
    { onsubmit: submitting(goAhead) },
    h("h2", title),
    content,
    status,
    h("div.actions", cancel, go),
  );
  const dialog = h("dialog.prompt", { "aria-label": title }, form);
  return (await showDialog(dialog)) === action;
}
