// Takes files and folders, dropped anywhere on the page or chosen.

import { h } from "./dom.js";

/** @typedef {{ path: string, file: File }} Picked `path` starts at the folder that was given. */

/** @param {{ title: string, hint: string }} words @param {(picked: Picked[]) => void} take */
export function dropZone({ title, hint }, take) {
  const zone = h(
    "div.drop-zone",
    h("strong", title),
    h("p.note", hint),
    h(
      "div.actions",
      chooser("Choose files", { multiple: true }, take),
      chooser("Choose a folder", { webkitdirectory: true }, take),
    ),
  );
  takeDrops(zone, take);
  return zone;
}

/** While `element` is shown, the whole page takes drops for it, and it lights up.
 * @param {HTMLElement} element @param {(picked: Picked[]) => void} take */
export function takeDrops(element, take) {
  /** @param {DataTransfer | null} transfer @returns {transfer is DataTransfer} */
  const isWanted = (transfer) =>
    element.isConnected && !document.querySelector("dialog") && !!transfer?.types.includes("Files");
  addEventListener("dragover", (event) =>
    element.classList.toggle("is-over", isWanted(event.dataTransfer)),
  );
  addEventListener("dragleave", () => element.classList.remove("is-over"));
  addEventListener("drop", async ({ dataTransfer }) => {
    element.classList.remove("is-over");
    if (isWanted(dataTransfer)) take(await dropped(dataTransfer));
  });
}

/** @param {string} label @param {object} kind @param {(picked: Picked[]) => void} take */
export function chooser(label, kind, take) {
  const input = h("input", { type: "file", hidden: true, ...kind, onchange: chosen });
  function chosen() {
    const files = [...(input.files ?? [])];
    input.value = ""; // or choosing the same file again would do nothing
    take(files.map((file) => ({ path: file.webkitRelativePath || file.name, file })));
  }
  return [h("button", { type: "button", onclick: () => input.click() }, label), input];
}

/** Items last only until the event's handler yields, so all are read first.
 * @param {DataTransfer} transfer */
async function dropped(transfer) {
  const found = [...transfer.items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return filesUnder(entry);
    return file ? [{ path: file.name, file }] : [];
  });
  return (await Promise.all(found)).flat();
}

/** @param {FileSystemEntry} entry @returns {Promise<Picked[]>} */
async function filesUnder(entry) {
  if (entry.isFile) {
    const asFile = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => asFile.file(resolve, reject));
    return [{ path: entry.fullPath.slice(1), file }];
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const found = [];
  // A reader gives a folder's entries a hundred or so at a time.
  while (true) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found.flat();
    found.push(...(await Promise.all(batch.map(filesUnder))));
  }
}
