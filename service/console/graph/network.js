// Entities as links on a canvas that scrolls. Opening one adds its neighbours around it.

import { h, put, svg } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { bounds, freeSpot, midpoint } from "./placement.js";

/** @typedef {import("./placement.js").Box & { element: HTMLElement }} Vertex */
/** @typedef {{ from: Vertex, to: Vertex, neighbour: Api.Neighbour, label?: Vertex }} Edge */

const NEIGHBOURS_AT_A_TIME = 10;
const MARGIN = 16;

export class Network {
  /** @type {Map<string, Vertex>} */
  #vertices = new Map();
  /** @type {Edge[]} */
  #edges = [];
  #lines = svg("svg", { "aria-hidden": "true" });
  #origin = h("div.origin");
  #canvas = h("div.canvas", this.#origin);
  #viewport = h("div.viewport", { role: "group", "aria-label": "Network" }, this.#canvas);
  #more = h("button");
  #addressOf;
  /** Scrolls to the open entity and its neighbours. */
  #centre = () => {};

  element = h("div.network", this.#viewport, h("div.spread", legend(), this.#more));

  /** @param {(id: string) => string} addressOfEntity */
  constructor(addressOfEntity) {
    this.#addressOf = addressOfEntity;
    new ResizeObserver(() => this.#centre()).observe(this.#viewport);
  }

  /** One that isn't on the canvas starts a new drawing. @param {Api.Entity} entity */
  select(entity) {
    const centre = this.#vertices.get(entity.id) ?? this.#startFrom(entity);
    this.#expand(entity, centre, this.#edgesFrom(centre).length ? 0 : NEIGHBOURS_AT_A_TIME);
  }

  /** @param {Api.Entity} entity */
  #startFrom(entity) {
    this.#vertices.clear();
    this.#edges = [];
    put(this.#origin, this.#lines);
    return this.#add(entity);
  }

  /** @param {Api.Entity} entity @param {Vertex} centre @param {number} count */
  #expand(entity, centre, count) {
    const waiting = entity.neighbours.slice(this.#edgesFrom(centre).length);
    for (const neighbour of waiting.splice(0, count)) {
      const known = this.#vertices.get(neighbour.id);
      const isDrawn = this.#edges.some(({ from, to }) => from === known && to === centre);
      const caption = isDrawn ? undefined : this.#caption(neighbour.relations);
      const to = known ?? this.#add(neighbour, centre, caption);
      const label = caption && placed(caption, midpoint(centre, to));
      this.#edges.push({ from: centre, to, neighbour, label });
    }
    this.#draw(centre);
    const next = Math.min(waiting.length, NEIGHBOURS_AT_A_TIME);
    this.#more.disabled = !next;
    this.#more.textContent = next ? `Show ${counted(next, "more neighbour")}` : "All are shown";
    this.#more.onclick = () => this.#expand(entity, centre, next);
  }

  /** @param {string[]} relations */
  #caption(relations) {
    const names = relations.join(", ");
    return names ? this.#measured(h("span.edge-label", { title: names }, names)) : undefined;
  }

  /** @param {HTMLElement} element */
  #measured(element) {
    this.#origin.append(element);
    return { element, width: element.offsetWidth, height: element.offsetHeight };
  }

  /** @param {Api.EntitySummary} entity @param {Vertex} [near]
   * @param {import("./placement.js").Size} [caption] Of the line to it. */
  #add({ id, name, type }, near, caption) {
    const attributes = { href: this.#addressOf(id), title: name };
    const size = this.#measured(h("a.vertex", attributes, name, type && h("small", ` ${type}`)));
    const shape = this.#viewport.clientWidth / this.#viewport.clientHeight || 1;
    /** @type {import("./placement.js").Drawn} */
    const drawn = {
      boxes: [...this.#vertices.values(), ...this.#edges.flatMap((edge) => edge.label ?? [])],
      lines: this.#edges.map(({ from, to }) => [from, to]),
    };
    const vertex = placed(
      size,
      near ? freeSpot(size, near, drawn, shape, caption) : { x: 0, y: 0 },
    );
    this.#vertices.set(id, vertex);
    return vertex;
  }

  /** @param {Vertex} selected */
  #draw(selected) {
    put(
      this.#lines,
      distinct(this.#edges).map((edge) => line(edge, selected)),
    );
    selected.element.classList.add("is-open");
    for (const each of this.#vertices.values()) {
      each.element.ariaCurrent = each === selected ? "true" : null;
    }
    const all = bounds([...this.#vertices.values()], MARGIN);
    Object.assign(this.#canvas.style, { width: `${all.width}px`, height: `${all.height}px` });
    this.#origin.style.translate = `${-all.left}px ${-all.top}px`;

    const near = bounds([selected, ...this.#edgesFrom(selected).map((edge) => edge.to)], MARGIN);
    this.#centre = () =>
      this.#viewport.scrollTo(
        near.left - all.left + (near.width - this.#viewport.clientWidth) / 2,
        near.top - all.top + (near.height - this.#viewport.clientHeight) / 2,
      );
    this.#centre();
    selected.element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {Vertex} vertex */
  #edgesFrom(vertex) {
    return this.#edges.filter((edge) => edge.from === vertex);
  }
}

/** @param {import("./placement.js").Size & { element: HTMLElement }} measured
 * @param {import("./placement.js").Point} point @returns {Vertex} */
function placed(measured, { x, y }) {
  Object.assign(measured.element.style, { left: `${x}px`, top: `${y}px` });
  return { ...measured, x, y };
}

/** One for each pair: dashes drawn from both ends would fill each other's gaps. @param {Edge[]} edges */
function distinct(edges) {
  return edges.filter(
    (edge, place) =>
      !edges.slice(0, place).some(({ from, to }) => from === edge.to && to === edge.from),
  );
}

/** @param {Edge} edge @param {Vertex} selected */
function line({ from, to, neighbour: { relations, passages } }, selected) {
  return svg(
    relations.length ? "line.is-fact" : "line",
    { x1: from.x, y1: from.y, x2: to.x, y2: to.y, "data-near": [from, to].includes(selected) },
    svg("title", relations.join(", ") || counted(passages, "shared passage")),
  );
}

function legend() {
  return h("p.note.legend", h("span.rule.is-fact"), "A fact", h("span.rule"), "A shared passage");
}
