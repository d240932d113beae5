// Finds an entity, and shows it in the network beside its facts and passages.

import { h, put } from "../parts/dom.js";
import { emptyState, load } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { get, url } from "../shell/api.js";
import { entityPanels } from "./entity.js";
import { Network } from "./network.js";
import { entitySearch } from "./search.js";

/** @param {string} collection */
export function explorer(collection) {
  /** @param {string} id */
  const addressOfEntity = (id) => addressOf(collection, "graph", "entity", id);
  const search = entitySearch(collection);
  const drawing = new Network(addressOfEntity);
  const stage = h("div.card.stage", unexplored());
  const details = h("div.stack.entity");

  /** @param {string | undefined} section @param {string} argument */
  function show(section, argument) {
    if (section === "search") search.open(argument);
    else search.refresh();
    const target = h("div.stack");
    put(details, section === "entity" && target);
    if (section !== "entity") return put(stage, unexplored());
    load(
      target,
      () => get(url`entities/${argument}`, { collection }),
      (entity) => {
        if (!target.isConnected) return null;
        if (!stage.contains(drawing.element)) put(stage, drawing.element);
        drawing.select(entity);
        return entityPanels(collection, entity);
      },
    );
  }

  return { element: h("div.stack", search.element, h("div.columns", stage, details)), show };
}

function unexplored() {
  return emptyState(
    "Pick an entity to start from",
    h(
      "p",
      "Its neighbours are the names that share a passage or a fact with it. Open one to go on.",
    ),
  );
}
