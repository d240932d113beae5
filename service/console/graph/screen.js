// Graph: entities to explore, and the communities that the passages form.

import { h } from "../parts/dom.js";
import { tabs } from "../parts/lists.js";
import { load } from "../parts/states.js";
import { addressOf } from "../shell/address.js";
import { fetchCollection, noDocuments } from "../shell/collections.js";
import { communityList } from "./communities.js";
import { explorer } from "./explorer.js";

/** @param {string} collection */
export function graphScreen(collection) {
  const element = h("div.stack");
  const entities = explorer(collection);
  const communities = communityList(collection);

  /** @param {string[]} path `communities`, `communities/ID`, `entity/ID`, `search/TEXT`, or nothing. */
  async function show([section, argument = ""]) {
    const view = section === "communities" ? communities : entities;
    if (!view.element.isConnected || !section) {
      await load(
        element,
        () => fetchCollection(collection),
        (found) =>
          found?.documents
            ? [sections(view === communities), view.element]
            : noDocuments(collection, "explore the names in them"),
      );
    }
    if (view.element.isConnected) view.show(section, argument);
  }

  /** @param {boolean} isCommunities */
  function sections(isCommunities) {
    return tabs("Graph", [
      { title: "Entities", href: addressOf(collection, "graph"), isCurrent: !isCommunities },
      {
        title: "Communities",
        href: addressOf(collection, "graph", "communities"),
        isCurrent: isCommunities,
      },
    ]);
  }

  return { element, show };
}
