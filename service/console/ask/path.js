// The graph route's paths, drawn as passages joined by the names that link them.

import { factOf } from "../parts/badges.js";
import { h, panel } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { openReader } from "../parts/reader.js";
import { addressOf } from "../shell/address.js";
import { mayWrite } from "../shell/role.js";

/** @param {string} collection @param {Api.SourcePath[]} paths @param {Api.Source[]} sources */
export function pathPanel(collection, paths, sources) {
  const byNumber = new Map(sources.map((source) => [source.number, source]));
  const [best, ...others] = mostCitedFirst(paths, sources)
    .filter((path) => path.sources.length > 1 || path.relations.length)
    .map((path) => drawing(collection, path, byNumber));
  if (!best) return null;
  const rest =
    others.length > 0 && h("details", h("summary", counted(others.length, "other path")), others);
  return panel("Path through the graph", best, rest);
}

/** @param {Api.SourcePath[]} paths @param {Api.Source[]} sources */
export function mostCitedFirst(paths, sources) {
  const cited = new Set(sources.filter((each) => each.cited).map((each) => each.number));
  /** @param {Api.SourcePath} path */
  const citedOn = (path) => path.sources.filter((number) => cited.has(number)).length;
  return paths.toSorted((a, b) => citedOn(b) - citedOn(a));
}

/** @param {string} collection @param {Api.SourcePath} path @param {Map<number, Api.Source>} byNumber */
function drawing(collection, { sources, via, relations }, byNumber) {
  const stops = sources.flatMap((number) => byNumber.get(number) ?? []);
  // `via` skips a step that no name links, and then doesn't say which step that was.
  const namesEachStep = via.length === stops.length - 1;
  if (namesEachStep && forksAtFirst(stops, via)) stops.splice(0, 2, stops[1], stops[0]);
  /** @param {Api.Source} source */
  const factsIn = ({ number }) => relations.filter((each) => each.source === number).map(factOf);
  const chain = stops.map((source, place) => [
    place > 0 && link(namesEachStep && name(collection, via[place - 1])),
    stop(collection, source),
  ]);
  return h(
    "figure.path",
    h("div.chain", chain),
    !namesEachStep && via.length > 0 && h("p.note", `Linked by ${via.join(", ")}.`),
    h("p.facts", stops.map(factsIn)),
  );
}

/** The third passage may be reached from the first, which then belongs in the middle.
 * @param {Api.Source[]} stops @param {string[]} via */
function forksAtFirst(stops, via) {
  /** @param {Api.Source} source */
  const holdsName = ({ title, headings, text }) =>
    [title, ...headings, text].join("\n").toLowerCase().includes(via[1].toLowerCase());
  return stops.length === 3 && holdsName(stops[0]) && !holdsName(stops[1]);
}

/** @param {string} collection @param {Api.Source} source */
function stop(collection, source) {
  const title = source.title || source.document_id;
  const heading = source.headings.findLast((each) => each !== title);
  return h(
    "button.stop",
    { onclick: () => openReader(collection, source) },
    h(source.cited ? "span.number.cited" : "span.number", source.number),
    h("span", h("strong", title), heading && h("span.note", heading)),
  );
}

/** @param {HTMLElement | false} label */
function link(label) {
  return label ? h("div.hop", label) : h("div.hop.is-loose");
}

/** A bridge may be a rare word rather than an entity, so this searches for it.
 * @param {string} collection @param {string} bridge */
function name(collection, bridge) {
  if (!mayWrite()) return h("span.bridge", bridge);
  return h("a.bridge", { href: addressOf(collection, "graph", "search", bridge) }, bridge);
}
