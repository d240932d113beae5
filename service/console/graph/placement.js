// Where a new entity goes. Nothing already placed moves, so the user keeps their bearings.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ width: number, height: number }} Size */
/** @typedef {Point & Size} Box `x` and `y` are its centre. */
/** @typedef {{ boxes: Box[], lines: [Box, Box][] }} Drawn */

const FIRST_RING = 125;
const RING_STEP = 35;
const LAST_FUSSY_RING = 300; // past this, a line may run behind a name
const CLEARANCE = 14;
// Turning by the golden angle spreads any number of neighbours evenly, and seldom in line.
const TURN = Math.PI * (3 - Math.sqrt(5));
const TRIES_A_RING = 55;
const LINE_SAMPLES = Array.from({ length: 19 }, (_, index) => (index + 1) / 20);

/** The first clear place, on ever wider rings around `centre`.
 * @param {Size} size @param {Box} centre @param {Drawn} drawn
 * @param {number} shape The view's width over its height, which the rings follow.
 * @param {Size} [caption] What will stand half way along the line to it.
 * @returns {Box} */
export function freeSpot(size, centre, { boxes, lines }, shape, caption) {
  /** A line behind a name would seem to end there. @param {Box} box */
  const isCrossed = (box) =>
    lines.some((line) => crosses(line, box)) ||
    boxes.some((other) => other !== centre && crosses([centre, box], other));

  /** @param {Box} box */
  function hidesCaption(box) {
    const own = caption && { ...caption, ...midpoint(centre, box) };
    return (
      own &&
      ([box, ...boxes].some((other) => overlap(own, other, CLEARANCE / 2)) ||
        lines.some((line) => crosses(line, own)))
    );
  }

  for (let radius = FIRST_RING; ; radius += RING_STEP) {
    for (let turn = 0; turn < TRIES_A_RING; turn++) {
      const angle = (boxes.length + turn) * TURN;
      const x = centre.x + Math.cos(angle) * radius * Math.min(shape, 1.5);
      const box = { ...size, x, y: centre.y + Math.sin(angle) * radius };
      if (boxes.some((other) => overlap(box, other, CLEARANCE))) continue;
      if (radius > LAST_FUSSY_RING || !(isCrossed(box) || hidesCaption(box))) return box;
    }
  }
}

/** @param {Point} a @param {Point} b */
export function midpoint(a, b) {
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
}

/** @param {Box[]} boxes @param {number} margin */
export function bounds(boxes, margin) {
  const left = Math.min(...boxes.map((box) => box.x - box.width / 2)) - margin;
  const top = Math.min(...boxes.map((box) => box.y - box.height / 2)) - margin;
  const right = Math.max(...boxes.map((box) => box.x + box.width / 2)) + margin;
  const bottom = Math.max(...boxes.map((box) => box.y + box.height / 2)) + margin;
  return { left, top, width: right - left, height: bottom - top };
}

/** @param {[Point, Point]} line @param {Box} box */
function crosses([from, to], box) {
  return LINE_SAMPLES.some((share) => {
    const [x, y] = [from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share];
    return overlap({ x, y, width: 0, height: 0 }, box, CLEARANCE / 3);
  });
}

/** @param {Box} a @param {Box} b @param {number} clearance */
function overlap(a, b, clearance) {
  return (
    Math.abs(a.x - b.x) < (a.width + b.width) / 2 + clearance &&
    Math.abs(a.y - b.y) < (a.height + b.height) / 2 + clearance
  );
}
