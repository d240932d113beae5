// One entity: its other names, its facts and the passages that mention it.

import { factOf } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { excerpt } from "../parts/excerpt.js";
import { counted } from "../parts/format.js";
import { openReader } from "../parts/reader.js";

const SHOWN = 6;

/** @param {string} collection @param {Api.Entity} entity */
export function entityPanels(collection, { name, passages, aliases, facts, sources }) {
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

  return [
    h(
      "header.card",
      h("h2.title", name),
      h("p.note", `In ${counted(passages, "passage")}`),
      aliases.length > 0 &&
        h("p.note", `Also known as ${aliases.map((each) => each.name).join(", ")}`),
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
