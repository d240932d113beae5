// Entities by name, as the user types.

import { h, submitting } from "../parts/dom.js";
import { counted, whole } from "../parts/format.js";
import { load } from "../parts/states.js";
import { get } from "../shell/api.js";

const SHOWN = 10;
const TYPING_PAUSE_MS = 180;

/** @param {string} collection @param {(id: string) => string} addressOfEntity */
export function entitySearch(collection, addressOfEntity) {
  const input = h("input", {
    type: "search",
    maxlength: 200,
    "aria-label": "Search entities",
    placeholder: "Find a person, a company, a code…",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(find, TYPING_PAUSE_MS);
    },
  });
  const results = h("div.chips");
  let timer = 0;

  function find() {
    clearTimeout(timer);
    const search = input.value.trim();
    return load(
      results,
      () => get("entities", { collection, search, limit: SHOWN }),
      ({ entities, total }) => {
        if (!total)
          return h(
            "p.note",
            search
              ? `No entity's name holds “${search}”.`
              : "No names were found in these documents.",
          );
        return [
          entities.map(chip),
          total > SHOWN && h("span.note", `Type to find ${whole(total - SHOWN)} more`),
        ];
      },
    );
  }

  /** @param {Api.EntitySummary} entity */
  function chip({ id, name, passages }) {
    const attributes = { href: addressOfEntity(id), title: counted(passages, "passage") };
    return h("a.chip", attributes, h("span", name), h("span.note", whole(passages)));
  }

  async function openFirst() {
    await find();
    const first = results.querySelector("a");
    if (first?.isConnected) location.replace(first.href);
  }

  /** Opens the best match for a name that a link gives. @param {string} name */
  function open(name) {
    input.value = name;
    openFirst();
  }

  const form = h("form", { role: "search", onsubmit: submitting(openFirst) }, input);
  return { element: h("div.card.stack.search", form, results), open, refresh: find };
}
