// One entity: its type, its other names, its facts and the passages that mention it.

import { factOf } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { excerpt } from "../parts/excerpt.js";
import { counted, whole } from "../parts/format.js";
import { openReader } from "../parts/reader.js";
import { addressOf } from "../shell/address.js";

const SHOWN = 6;
/** The other reasons are plain as the API gives them, such as "surname". */
const REASONS = new Map([
  ["config", "set in the config"],
  ["table", "stated in a table"],
  ["text", "stated in the text"],
  ["model", "extracted by a model"],
]);

/** @param {string} collection @param {Api.EntitySummary} entity */
export function entityChip(collection, { id, name, type, passages }) {
  const attributes = {
    href: addressOf(collection, "graph", "entity", id),
    title: counted(passages, "passage"),
  };
  return h(
    "a.chip",
    attributes,
    h("span", name),
    h("span.note", type && `${type} · `, whole(passages)),
  );
}

/** @param {string} collection @param {Api.Entity} entity */
export function entityPanels(
  collection,
  { name, type, passages, aliases, namesakes, facts, sources },
) {
  /** @param {Api.Place} place @param {import("../parts/dom.js").Content} label */
  const opener = (place, label) =>
    h("button.link", { onclick: () => openReader(collection, place) }, [label]);

  /** @param {Api.Fact} fact */
  const factRow = ({ head, relation, tail, valid_to, source }) =>
    h(
      "li",
      opener(source, factOf({ head, relation, tail })),
      valid_to && h("p.note", `Until ${valid_to.slice(0, 10)}`),
    );

  /** @param {Api.Place} source */
  const passageRow = (source) =>
    h("li", opener(source, source.document_id), excerpt(source.text, name));

  /** @param {Api.Alias} alias */
  const aliasRow = ({ name: other, reason, source }) =>
    h(
      "li",
      source ? opener(source, other) : other,
      h("span.note", ` ${REASONS.get(reason) ?? reason}`),
    );

  return [
    h(
      "header.card",
      h("h2.title", name),
      h("p.note", type && h("span.level", type), `In ${counted(passages, "passage")}`),
    ),
    aliases.length > 0 && panel("Also known as", folded(aliases.map(aliasRow))),
    namesakes.length > 0 &&
      panel(
        "May stand for",
        h(
          "div.chips",
          namesakes.map((each) => entityChip(collection, each)),
        ),
      ),
    panel("Facts", facts.length ? folded(facts.map(factRow)) : noFacts()),
    panel("Passages", folded(sources.map(passageRow))),
  ];
}

/** @param {HTMLElement[]} rows */
function folded(rows) {
  const rest = rows.slice(SHOWN);
  return [
    h("ul.rows", rows.slice(0, SHOWN)),
    rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.rows", rest)),
  ];
}

function noFacts() {
  return h(
    "p.note",
    "No table states one. With an LLM, ",
    h("code", "trivium enrich"),
    " extracts facts from prose too.",
  );
}
