// Entities as links on a canvas that scrolls. Opening one adds its neighbours around it.

import { h, put, svg } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { bounds, freeSpot } from "./placement.js";

/** @typedef {import("./placement.js").Box & { element: HTMLElement }} Vertex */
/** @typedef {{ from: Vertex, to: Vertex, neighbour: Api.Neighbour }} Edge */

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
      const to = this.#vertices.get(neighbour.id) ?? this.#add(neighbour, centre);
      this.#edges.push({ from: centre, to, neighbour });
    }
    this.#draw(centre);
    const next = Math.min(waiting.length, NEIGHBOURS_AT_A_TIME);
    this.#more.disabled = !next;
    this.#more.textContent = next ? `Show ${counted(next, "more neighbour")}` : "All are shown";
    this.#more.onclick = () => this.#expand(entity, centre, next);
  }

  /** @param {Api.EntitySummary} entity @param {Vertex} [near] */
  #add({ id, name }, near) {
    const element = h("a.vertex", { href: this.#addressOf(id), title: name }, name);
    this.#origin.append(element);
    const size = { width: element.offsetWidth, height: element.offsetHeight };
    const shape = this.#viewport.clientWidth / this.#viewport.clientHeight || 1;
    /** @type {import("./placement.js").Drawn} */
    const drawn = {
      boxes: [...this.#vertices.values()],
      lines: this.#edges.map(({ from, to }) => [from, to]),
    };
    const box = near ? freeSpot(size, near, drawn, shape) : { ...size, x: 0, y: 0 };
    Object.assign(element.style, { left: `${box.x}px`, top: `${box.y}px` });
    const vertex = { ...box, element };
    this.#vertices.set(id, vertex);
    return vertex;
  }

  /** @param {Vertex} selected */
  #draw(selected) {
    put(
      this.#lines,
      this.#edges.map((edge) => line(edge, selected)),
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
