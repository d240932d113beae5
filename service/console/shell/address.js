// Where the user is, kept in the fragment as #/collection/screen/… so that links and Back work.

/** @param {string} collection @param {string} screen @param {...string} path */
export function addressOf(collection, screen, ...path) {
  return `#/${[collection, screen, ...path].map(encodeURIComponent).join("/")}`;
}

/** @param {string} collection @param {string} runId */
export function addressOfRun(collection, runId) {
  return addressOf(collection, "runs", "history", runId);
}

/** @returns {{ collection: string, screen: string, path: string[] }} */
export function currentAddress() {
  const [collection = "", screen = "", ...path] = location.hash.split("/").slice(1).map(decoded);
  return { collection, screen, path };
}

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // typed by hand, with a bare %
  }
}
