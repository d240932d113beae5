// Right minus wrong against tokens: every set of thresholds, the frontier, and where the sliders stand.

import { h, panel, put, svg } from "../parts/dom.js";
import { percent, whole } from "../parts/format.js";
import { figuresAt, tunable } from "./sweep.js";

const HEIGHT = 280;
const INSET = { top: 16, right: 20, bottom: 42, left: 48 };
const DOT_SPACING = 4; // pixels. Thousands of settings give only a few hundred distinct dots

/** @param {Api.ThresholdSweep} sweep @param {(thresholds: Api.Thresholds) => void} move */
export function tradeOffChart(sweep, move) {
  const { net, tokens } = sweep.figures;
  const every = net.flatMap((each, place) =>
    each === null ? [] : [{ net: each, tokens: tokens[place] ?? 0 }],
  );
  const ticksAlong = ticks(every.map((point) => point.tokens));
  const ticksUp = ticks(every.map((point) => point.net * 100)).map((each) => each / 100);
  const drawing = svg("svg.chart", {
    height: HEIGHT,
    role: "img",
    "aria-label": "Right minus wrong against tokens",
  });
  const marker = svg("circle.here", { r: 6 });
  /** @type {Api.Figures | null} */
  let marked = null;

  /** @param {number} value */
  const x = (value) => scale(value, ticksAlong, INSET.left, drawing.clientWidth - INSET.right);
  /** @param {number} value */
  const y = (value) => scale(value, ticksUp, HEIGHT - INSET.bottom, INSET.top);
  /** @param {{ tokens: number, net: number }} point */
  const at = (point) => ({ cx: x(point.tokens), cy: y(point.net) });

  function axes() {
    const [left, right] = [INSET.left, drawing.clientWidth - INSET.right];
    return [
      ticksUp.map((tick) => [
        svg("line.rule", { x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text.end", { x: left - 8, y: y(tick) + 4 }, `${+(tick * 100).toFixed(1)}%`),
      ]),
      ticksAlong.map((tick) =>
        svg("text", { x: x(tick), y: HEIGHT - INSET.bottom + 18 }, whole(tick)),
      ),
      svg("text", { x: (left + right) / 2, y: HEIGHT - 4 }, "Tokens a question"),
    ];
  }

  function cloud() {
    const snap = (/** @type {number} */ pixels) => Math.round(pixels / DOT_SPACING) * DOT_SPACING;
    const dots = new Set(every.map(at).map(({ cx, cy }) => `M${snap(cx)} ${snap(cy)}h0`));
    return svg("path.cloud", { d: [...dots].join("") });
  }

  function frontier() {
    return sweep.tuning?.frontier.map((point) => {
      const thresholds = Object.fromEntries(tunable(sweep).map((name) => [name, point[name]]));
      const title = svg("title", `${percent(point.net)} for ${whole(point.tokens)} tokens`);
      return svg(
        "circle.frontier",
        { ...at(point), r: 4.5, onclick: () => move(thresholds) },
        title,
      );
    });
  }

  function draw() {
    if (!drawing.clientWidth) return;
    const yours = figuresAt(sweep, sweep.current);
    put(
      drawing,
      axes(),
      cloud(),
      frontier(),
      yours && svg("circle.yours", { ...at(yours), r: 10 }),
      marker,
    );
    mark(marked);
  }

  /** @param {Api.Figures | null} figures */
  function mark(figures) {
    marked = figures;
    marker.style.display = figures ? "" : "none";
    for (const [name, value] of Object.entries(figures ? at(figures) : {})) {
      marker.setAttribute(name, String(value));
    }
  }

  const legend = h(
    "p.note.legend",
    [
      ["here", "The sliders"],
      ["yours", "Yours"],
      ["frontier", "The frontier"],
      ["cloud", "Other settings"],
    ]
      .filter(([kind]) => kind !== "frontier" || sweep.tuning)
      .map(([kind, label]) => h("span.key", h(`span.dot.${kind}`), label)),
  );
  const frame = h("div", drawing);
  // Drawn in pixels, since scaling a drawing down to a phone would shrink its labels.
  new ResizeObserver(draw).observe(frame);
  return {
    element: every.length > 0 && panel("Right minus wrong against tokens", frame, legend),
    mark,
  };
}

/** About five round values that span these. @param {number[]} values */
function ticks(values) {
  const low = values.reduce((a, b) => Math.min(a, b), Infinity);
  const high = values.reduce((a, b) => Math.max(a, b), low + 4);
  const power = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = power * ([1, 2, 5].find((each) => (high - low) / (each * power) <= 5) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
}

/** @param {number} value @param {number[]} ticks @param {number} from @param {number} to */
function scale(value, ticks, from, to) {
  return from + ((value - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (to - from);
}
