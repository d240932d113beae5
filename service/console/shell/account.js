// Who the user is, and the way out.

import { h, svg } from "../parts/dom.js";
import { menu } from "../parts/menu.js";
import { report } from "../parts/states.js";
import { post } from "./api.js";
import { currentKey } from "./credentials.js";
import { caller } from "./role.js";

const ROLES = { read: "Reader", write: "Writer", admin: "Admin" };

/** The session is the browser's, so its end concerns every tab. */
const signOuts = new BroadcastChannel("trivium.sign-out");
signOuts.onmessage = () => currentKey() || leave();

export function accountMenu() {
  const icon = svg(
    "svg",
    { viewBox: "0 0 20 20", fill: "none", stroke: "currentColor", "aria-hidden": "true" },
    svg("circle", { cx: 10, cy: 6.75, r: 3.25 }),
    svg("path", { d: "M3.5 17a6.5 5 0 0 1 13 0", "stroke-linecap": "round" }),
  );
  const opener = h("button.quiet.icon", { "aria-label": "Account", title: "Account" }, icon);
  const element = menu(opener, () => [
    h("header", h("strong", caller()?.name), h("p.note", ROLES[caller()?.role ?? "read"])),
    currentKey()
      ? h("button", { onclick: () => leave() }, "Forget key")
      : h("button", { onclick: () => report(signOut) }, "Sign out"),
  ]);
  const show = () => (element.hidden = !currentKey() && !caller()?.is_person);
  show();
  return { element, show };
}

async function signOut() {
  const { redirect } = await post("auth/logout");
  signOuts.postMessage(null);
  leave(redirect);
}

/** Loading a page also drops everything that the user was shown. @param {string | null} [to] */
function leave(to) {
  sessionStorage.clear();
  location.replace(to ?? location.pathname);
}
