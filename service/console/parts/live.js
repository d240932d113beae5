// Something from the server that can be looked at again without disturbing its reader.

import { h } from "./dom.js";
import { load, putKeepingFocus } from "./states.js";

/** `show` says how it went. `refresh` redraws only after a change, and leaves errors to its caller.
 * @template T
 * @param {() => Promise<T>} fetch @param {(data: T) => import("./dom.js").Content} render */
export function liveView(fetch, render) {
  const element = h("div");
  let [drawn, draws] = ["", 0];

  /** @param {T} data */
  function draw(data) {
    [drawn, draws] = [JSON.stringify(data), draws + 1];
    return render(data);
  }

  function show() {
    [drawn, draws] = ["", draws + 1];
    return load(element, fetch, draw);
  }

  async function refresh() {
    const before = draws;
    const data = await fetch();
    if (draws === before && JSON.stringify(data) !== drawn) putKeepingFocus(element, draw(data));
  }

  return { element, show, refresh };
}
