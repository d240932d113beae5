// Light or dark. It follows the system until the user chooses.

import { h, svg } from "../parts/dom.js";

const STORED_AS = "trivium.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

export function themeButton() {
  const icon = svg(
    "svg",
    { viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("circle", { cx: 10, cy: 10, r: 7.25, fill: "none", stroke: "currentColor" }),
    svg("path", { d: "M10 3a7 7 0 0 1 0 14z", fill: "currentColor" }),
  );
  const label = "Switch between light and dark";
  apply();
  return h("button.quiet.icon", { onclick: toggle, title: label, "aria-label": label }, icon);
}

function toggle() {
  const usual = system.matches ? "dark" : "light";
  const next = (localStorage.getItem(STORED_AS) ?? usual) === "dark" ? "light" : "dark";
  if (next === usual) localStorage.removeItem(STORED_AS);
  else localStorage.setItem(STORED_AS, next);
  apply();
}

function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem(STORED_AS) ?? "";
}
