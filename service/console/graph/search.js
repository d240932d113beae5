// Entities by name and type, as the user types.

import { h, submitting } from "../parts/dom.js";
import { whole } from "../parts/format.js";
import { searchBox } from "../parts/search-box.js";
import { load } from "../parts/states.js";
import { get } from "../shell/api.js";
import { entityChip } from "./entity.js";

const SHOWN = 10;
const TYPES = [
  "person",
  "organisation",
  "place",
  "product",
  "document",
  "event",
  "identifier",
  "page",
];

/** @param {string} collection */
export function entitySearch(collection) {
  const input = searchBox("Search entities", find, "Find a person, a company, a code…");
  const type = h(
    "select",
    { "aria-label": "Type", onchange: find },
    h("option", { value: "" }, "Any type"),
    TYPES.map((name) => h("option", name)),
  );
  const results = h("div.chips");

  /** @param {number} limit */
  function fetchMatches(limit) {
    const query = { collection, search: input.value.trim(), limit };
    return get("entities", { ...query, ...(type.value && { type: type.value }) });
  }

  function find() {
    const search = input.value.trim();
    return load(
      results,
      () => fetchMatches(SHOWN),
      (/** @type {{ entities: Api.EntitySummary[], total: number }} */ { entities, total }) => {
        const kind = type.value || "entity";
        if (!total)
          return h(
            "p.note",
            search
              ? `No ${kind}'s name holds “${search}”.`
              : `No ${kind} was found in these documents.`,
          );
        return [
          entities.map((each) => entityChip(collection, each)),
          total > SHOWN && h("span.note", `Type to find ${whole(total - SHOWN)} more`),
        ];
      },
    );
  }

  /** @param {"assign" | "replace"} how Whether Back returns to the present address. */
  async function openFirst(how) {
    const from = location.hash;
    const { entities } = await fetchMatches(1).catch(() => ({ entities: [] })); // `find` says why
    if (entities.length && from === location.hash)
      location[how](entityChip(collection, entities[0]).href);
    else find();
  }

  /** Opens the best match for a name that a link gives. @param {string} name */
  function open(name) {
    [input.value, type.value] = [name, ""];
    openFirst("replace");
  }

  const form = h(
    "form",
    { role: "search", onsubmit: submitting(() => openFirst("assign")) },
    input,
    type,
  );
  return { element: h("div.card.stack.search", form, results), open, refresh: find };
}
