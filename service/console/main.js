// Starts the console, and shows the screen that the address names.

import { askScreen } from "./ask/screen.js";
import { documentsScreen } from "./documents/screen.js";
import { evalScreen } from "./eval/screen.js";
import { gapsScreen } from "./gaps/screen.js";
import { graphScreen } from "./graph/screen.js";
import { byId, h, put } from "./parts/dom.js";
import { load } from "./parts/states.js";
import { runsScreen } from "./runs/screen.js";
import { accountMenu } from "./shell/account.js";
import { addressOf, currentAddress } from "./shell/address.js";
import { collectionPicker, firstCollection, waitForCollections } from "./shell/collections.js";
import { whenStale } from "./shell/freshness.js";
import { fetchRole, isAdmin, mayWrite } from "./shell/role.js";
import { themeButton } from "./shell/theme.js";
import { sourcesScreen } from "./sources/screen.js";

/**
 * @typedef {object} Screen
 * @property {HTMLElement} element
 * @property {(path: string[]) => void} show
 * @property {() => unknown} [refresh] Catches up with changes that were made elsewhere.
 * @property {() => string[]} [place] The path that its link comes back to.
 */

/** @type {Map<string, { title: string, isOffered(): boolean, create(collection: string): Screen }>} */
const SCREENS = new Map([
  ["ask", { title: "Ask", isOffered: () => true, create: askScreen }],
  ["documents", { title: "Documents", isOffered: mayWrite, create: documentsScreen }],
  ["sources", { title: "Sources", isOffered: mayWrite, create: sourcesScreen }],
  ["graph", { title: "Graph", isOffered: mayWrite, create: graphScreen }],
  ["runs", { title: "Runs", isOffered: mayWrite, create: runsScreen }],
  ["gaps", { title: "Gaps", isOffered: isAdmin, create: gapsScreen }],
  ["eval", { title: "Eval", isOffered: isAdmin, create: evalScreen }],
]);

const [main, navigation] = [byId("screen"), byId("screens")];
const account = accountMenu();
/** Kept, so that an answer or a report is still there on coming back. @type {Map<string, Screen>} */
const visited = new Map();
/** The collection that the role is known for. @type {string | null} */
let entered = null;

/** A person's role may differ by collection, so each one is entered before it is shown. */
function followAddress() {
  const { collection } = currentAddress();
  if (!collection) return location.replace(addressOf(firstCollection(), "ask"));
  if (collection === entered) return showScreen();
  entered = null;
  put(navigation);
  put(main);
  load(
    main,
    () => fetchRole(collection),
    () => {
      entered = collection;
      account.show();
      queueMicrotask(showScreen);
      return null;
    },
  );
}

function showScreen() {
  const { collection, screen: name, path } = currentAddress();
  const kind = SCREENS.get(name);
  if (!kind?.isOffered()) return location.replace(addressOf(collection, "ask"));

  const key = addressOf(collection, name);
  const screen = visited.get(key) ?? kind.create(collection);
  visited.set(key, screen);
  if (!screen.element.isConnected) {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    put(main, h("h1.visually-hidden", kind.title), screen.element);
    put(navigation, links(collection, name));
    document.title = `${kind.title} · ${collection} · Trivium`;
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  screen.show(path);
}

/** @param {string} collection @param {string} current */
function links(collection, current) {
  const offered = [...SCREENS].filter(([, { isOffered }]) => isOffered());
  if (offered.length === 1) return null;
  return offered.map(([name, { title }]) => {
    const path =
      name === current ? [] : (visited.get(addressOf(collection, name))?.place?.() ?? []);
    const href = addressOf(collection, name, ...path);
    return h("a", { href, "aria-current": name === current && "page" }, title);
  });
}

byId("tools").append(account.element, themeButton());
// A file dropped on a screen that takes none would otherwise replace the console.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => event.preventDefault());
whenStale(() => [...visited.values()].find(({ element }) => element.isConnected)?.refresh?.());

load(
  main,
  () => waitForCollections((notice) => put(main, notice)),
  () => {
    account.show();
    byId("tools").prepend(collectionPicker());
    addEventListener("hashchange", followAddress);
    queueMicrotask(followAddress);
    return null;
  },
);
