// The collections that the caller reaches, and the picker that moves between them.

import { h, put } from "../parts/dom.js";
import { menu } from "../parts/menu.js";
import { emptyState } from "../parts/states.js";
import { addressOf, currentAddress } from "./address.js";
import { get, untilReady } from "./api.js";
import { caller, fetchRole, mayWrite } from "./role.js";

const DEFAULT = "default";

const opener = h("button.picker");
const picker = h(
  "div.collection",
  h("span", { "aria-hidden": "true" }, "Collection"),
  menu(opener, links),
);
/** @type {Api.Collection[]} */
let known = [];

export function collectionPicker() {
  addEventListener("hashchange", fillPicker);
  fillPicker();
  return picker;
}

/** Undefined until its first document has been added. @param {string} name */
export async function fetchCollection(name) {
  await refresh();
  return known.find((each) => each.name === name);
}

/** A server listens before its models have loaded. @param {(notice: Node) => void} show */
export function waitForCollections(show) {
  return untilReady(
    () => refresh().then(() => fetchRole()),
    () => show(emptyState("Trivium isn't ready yet", h("p", "This page opens as soon as it is."))),
  );
}

export function firstCollection() {
  const names = known.length ? known.map((each) => each.name) : (caller()?.collections ?? []);
  return names.includes(DEFAULT) ? DEFAULT : (names[0] ?? DEFAULT);
}

/** What a screen shows in place of itself. @param {string} name @param {string} purpose */
export function noDocuments(name, purpose) {
  const advice = mayWrite()
    ? [
        h("p", `Add some, and come back to ${purpose}.`),
        h("a.button.primary", { href: addressOf(name, "documents") }, "Add documents"),
      ]
    : h(
        "p",
        "There is nothing here for you to ask about. Whoever runs this server can tell you more.",
      );
  return emptyState(`${name} has no documents yet`, advice);
}

async function refresh() {
  known = (await get("collections")).collections;
  fillPicker();
}

function fillPicker() {
  const current = currentAddress().collection || firstCollection();
  put(opener, current);
  opener.ariaLabel = `Collection: ${current}`;
  picker.hidden = !mayWrite() && known.every((each) => each.name === current);
}

function links() {
  const { collection: current, screen } = currentAddress();
  const names = [...new Set([...known.map((each) => each.name), current])].sort();
  return names.map((name) =>
    h("a", { href: addressOf(name, screen), "aria-current": name === current && "true" }, name),
  );
}
