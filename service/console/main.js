// Starts the console, and shows the screen that the address names.

import { askScreen } from "./ask/screen.js";
import { documentsScreen } from "./documents/screen.js";
import { evalScreen } from "./eval/screen.js";
import { graphScreen } from "./graph/screen.js";
import { byId, h } from "./parts/dom.js";
import { load } from "./parts/states.js";
import { runsScreen } from "./runs/screen.js";
import { addressOf, currentAddress } from "./shell/address.js";
import { collectionPicker, firstCollection, waitForCollections } from "./shell/collections.js";
import { keyButton, nameKey } from "./shell/key.js";
import { fetchRole } from "./shell/role.js";
import { themeButton } from "./shell/theme.js";

/** @typedef {{ element: HTMLElement, show(path: string[]): void }} Screen */

/** @type {Map<string, { title: string, create(collection: string): Screen }>} */
const SCREENS = new Map([
  ["ask", { title: "Ask", create: askScreen }],
  ["documents", { title: "Documents", create: documentsScreen }],
  ["graph", { title: "Graph", create: graphScreen }],
  ["runs", { title: "Runs", create: runsScreen }],
  ["eval", { title: "Eval", create: evalScreen }],
]);

const main = byId("screen");
/** Kept, so that an answer or a report is still there on coming back. @type {Map<string, Screen>} */
const visited = new Map();

function showScreen() {
  const { collection, screen: name, path } = currentAddress();
  const kind = SCREENS.get(name);
  if (!kind) return location.replace(addressOf(collection || firstCollection(), "ask"));

  const key = addressOf(collection, name);
  const screen = visited.get(key) ?? kind.create(collection);
  visited.set(key, screen);
  if (!screen.element.isConnected) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    main.replaceChildren(h("h1.visually-hidden", kind.title), screen.element);
    byId("screens").replaceChildren(...links(collection, name));
    document.title = `${kind.title} · ${collection} · Trivium`;
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  screen.show(path);
}

/** @param {string} collection @param {string} current */
function links(collection, current) {
  return [...SCREENS].map(([name, { title }]) =>
    h(
      "a",
      { href: addressOf(collection, name), "aria-current": name === current && "page" },
      title,
    ),
  );
}

byId("tools").append(keyButton, themeButton());
// A file dropped beside a drop zone would otherwise replace the console.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => event.preventDefault());

load(
  main,
  () => waitForCollections((notice) => main.replaceChildren(notice)).then(fetchRole),
  (key) => {
    nameKey(key);
    byId("tools").prepend(collectionPicker());
    addEventListener("hashchange", showScreen);
    queueMicrotask(showScreen);
    return null;
  },
);
