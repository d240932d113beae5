// The collections that the key reaches, and the picker that moves between them.

import { h, put } from "../parts/dom.js";
import { emptyState } from "../parts/states.js";
import { addressOf, currentAddress } from "./address.js";
import { get, pause, Problem } from "./api.js";

const DEFAULT = "default";

const picker = h("select", { "aria-label": "Collection", onchange: moveToPicked });
/** @type {Api.Collection[]} */
let known = [];

export function collectionPicker() {
  addEventListener("hashchange", fillPicker);
  return h("label.collection", h("span", "Collection"), picker);
}

/** Undefined until its first document has been added. @param {string} name */
export async function fetchCollection(name) {
  await refresh();
  return known.find((each) => each.name === name);
}

/** A server listens before its models have loaded. @param {(notice: Node) => void} show */
export async function waitForCollections(show) {
  while (true) {
    try {
      return await refresh();
    } catch (error) {
      if (!(error instanceof Problem && error.status === 503 && error.retryAfterS)) throw error;
      show(emptyState("Trivium isn't ready yet", h("p", "This page opens as soon as it is.")));
      await pause(error.retryAfterS);
    }
  }
}

export function firstCollection() {
  return known.some((each) => each.name === DEFAULT) ? DEFAULT : (known[0]?.name ?? DEFAULT);
}

/** What a screen shows in place of itself. @param {string} name @param {string} purpose */
export function noDocuments(name, purpose) {
  return emptyState(
    `${name} has no documents yet`,
    h("p", `Add some, and come back to ${purpose}.`),
    h("a.button.primary", { href: addressOf(name, "documents") }, "Add documents"),
  );
}

async function refresh() {
  known = (await get("collections")).collections;
  fillPicker();
}

function fillPicker() {
  const current = currentAddress().collection || firstCollection();
  const names = [...new Set([...known.map((each) => each.name), current])].sort();
  // Replacing the options would close the list under the user's hand.
  if (String(names) !== String([...picker.options].map((option) => option.value))) {
    put(
      picker,
      names.map((name) => h("option", { value: name }, name)),
    );
  }
  picker.value = current;
}

function moveToPicked() {
  location.hash = addressOf(picker.value, currentAddress().screen);
}
