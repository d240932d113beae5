// A flow, drawn from top to bottom, with the branches that were taken standing out.

import { h, svg } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { layOutFlow, STEP_HEIGHT } from "./flow-layout.js";

/** @import { Point, Station } from "./flow-layout.js" */

const ENDINGS = ["end", "abstain"];
const LONGEST_NAME = 20; // characters
const CHARACTER_WIDTH = { narrow: 7, wide: 12.5 }; // pixels, at the size that runs.css sets
const WIDE = /\p{Script=Han}/gu;
const ARROW = 6;

/** @param {Api.CountedBranch[]} branches @param {string} start */
export function flowChart(branches, start) {
  const { steps, courses, width, height } = layOutFlow(branches, start, widthOf);
  const taken = branches.filter((branch) => branch.taken);
  const reached = new Set([start, ...taken.map((branch) => branch.target)]);
  // Where two share a stretch, the one that was taken lies on top.
  const arrows = [...courses]
    .sort(([a], [b]) => a.taken - b.taken)
    .map(([branch, points]) => arrow(branch, points));
  const label = `${counted(steps.length, "step")}, of which ${reached.size} were reached`;
  return svg(
    "svg.flow-chart",
    { viewBox: `${-width / 2} 0 ${width} ${height}`, width, role: "img", "aria-label": label },
    arrows,
    steps.map((step) => box(step, reached.has(step.name))),
  );
}

/** A branch in words. @param {Api.Branch} branch */
export function branchLine({ source, target, label }) {
  return [h("span", source, h("span.relation", " → "), target), label && h("p.note", label)];
}

/** @param {Station} step @param {boolean} isReached */
function box({ name, x, y, width }, isReached) {
  const rx = ENDINGS.includes(name) ? STEP_HEIGHT / 2 : 6;
  return svg(
    isReached ? "g.step.is-taken" : "g.step",
    svg("title", name),
    svg("rect", { x: x - width / 2, y: y - STEP_HEIGHT / 2, width, height: STEP_HEIGHT, rx }),
    svg("text", { x, y }, shortened(name)),
  );
}

/** @param {Api.CountedBranch} branch @param {Point[]} points */
function arrow({ source, target, label, taken }, points) {
  const { line, head } = source === target ? loop(points[0]) : curve(points);
  return svg(
    taken ? "g.arrow.is-taken" : "g.arrow",
    svg("title", `${source} → ${target}${label && `: ${label}`}`),
    svg("path.line", { d: line }),
    svg("path", { d: head }),
  );
}

/** @param {Point[]} points */
function curve(points) {
  const [before, tip] = points.slice(-2);
  const back = tip.y > before.y ? -ARROW : ARROW;
  const stops = [...points.slice(0, -1), { x: tip.x, y: tip.y + back }];
  const curves = stops.slice(1).map(({ x, y }, place) => {
    const middle = (stops[place].y + y) / 2;
    return `C${stops[place].x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return {
    line: `M${stops[0].x} ${stops[0].y}${curves.join("")}`,
    head: `M${tip.x} ${tip.y}l${-ARROW * 0.6} ${back}h${ARROW * 1.2}z`,
  };
}

/** @param {Point} side */
function loop({ x, y }) {
  return {
    line: `M${x} ${y + ARROW}h${ARROW}a${ARROW} ${ARROW} 0 0 0 0 ${-2 * ARROW}`,
    head: `M${x} ${y - ARROW}l${ARROW} ${-ARROW * 0.6}v${ARROW * 1.2}z`,
  };
}

/** @param {string} name */
function shortened(name) {
  return name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;
}

/** @param {string} name */
function widthOf(name) {
  const text = shortened(name);
  const wide = text.match(WIDE)?.length ?? 0;
  return (
    Math.max(wide * CHARACTER_WIDTH.wide + (text.length - wide) * CHARACTER_WIDTH.narrow, 44) + 20
  );
}
