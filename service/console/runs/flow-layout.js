// Sugiyama's layered drawing, in short: turn loops round, rank the steps, give each long branch
// a waypoint in every rank that it passes, and order each rank by where its neighbours are.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {Point & { name: string, width: number, above: Set<Station>, below: Set<Station> }} Station
 * A step, or a waypoint, which has no width. */

export const STEP_HEIGHT = 28;
const RANK_HEIGHT = 66;
const GAP = 16;
const PORT_SPACING = 11;
const SWEEPS = 8;

/** `x` is counted from the middle.
 * @template {Api.Branch} Branch
 * @param {Branch[]} branches @param {string} start @param {(name: string) => number} widthOf */
export function layOutFlow(branches, start, widthOf) {
  const ranks = ranked(branches, start);
  /** @type {Map<string, Station>[]} */
  const rows = Array.from({ length: Math.max(...ranks.values()) + 1 }, () => new Map());
  /** @param {number} rank @param {string} name @param {number} width */
  function station(rank, name, width) {
    const y = (rank + 0.5) * RANK_HEIGHT;
    const found = rows[rank].get(name) ?? {
      name,
      width,
      x: 0,
      y,
      above: new Set(),
      below: new Set(),
    };
    rows[rank].set(name, found);
    return found;
  }

  const steps = [...ranks].map(([name, rank]) => station(rank, name, widthOf(name)));
  const chains = branches.map(({ source, target }) => {
    const [from, to] = [ranks.get(source) ?? 0, ranks.get(target) ?? 0];
    const way = Math.sign(to - from);
    // Branches that head the same way to one step share their waypoints, and so merge.
    return Array.from({ length: Math.abs(to - from) + 1 }, (_, n) => from + n * way).map((rank) =>
      station(rank, rank === from ? source : rank === to ? target : `${way} ${target}`, 0),
    );
  });
  chains.forEach(join);
  arrange(rows.map((row) => [...row.values()]));

  const reach = rows.flatMap((row) => [...row.values()].map((s) => Math.abs(s.x) + s.width / 2));
  return {
    steps,
    courses: new Map(branches.map((branch, place) => [branch, course(chains[place])])),
    width: 2 * (Math.max(...reach) + GAP),
    height: rows.length * RANK_HEIGHT,
  };
}

/** Each step's longest way from the start, leaving out the branches that loop back.
 * @param {Api.Branch[]} branches @param {string} start */
function ranked(branches, start) {
  /** @param {string} name */
  const onward = (name) => branches.filter((b) => b.source === name).map((b) => b.target);
  /** @type {string[]} */
  const order = [];
  const seen = new Set();
  /** @param {string} name */
  function visit(name) {
    if (seen.has(name)) return;
    seen.add(name);
    onward(name).forEach(visit);
    order.unshift(name);
  }
  [start, ...branches.map((branch) => branch.source)].forEach(visit);

  const ranks = new Map(order.map((name) => [name, 0]));
  for (const [place, name] of order.entries()) {
    for (const next of onward(name).filter((each) => order.indexOf(each) > place)) {
      ranks.set(next, Math.max(ranks.get(next) ?? 0, (ranks.get(name) ?? 0) + 1));
    }
  }
  return ranks;
}

/** @param {Station[]} chain */
function join(chain) {
  const downward = chain.toSorted((a, b) => a.y - b.y);
  for (const [place, lower] of downward.slice(1).entries()) {
    downward[place].below.add(lower);
    lower.above.add(downward[place]);
  }
}

/** @param {Station[][]} rows */
function arrange(rows) {
  rows.forEach(spread);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const isDownward = sweep % 2 === 0;
    for (const row of isDownward ? rows : rows.toReversed()) {
      /** @param {Station} station */
      const pull = (station) =>
        middleOf([...(isDownward ? station.above : station.below)]) ?? station.x;
      spread(row.sort((a, b) => pull(a) - pull(b)));
    }
  }
}

/** Side by side, about the middle. @param {Station[]} row */
function spread(row) {
  let left = -row.reduce((sum, each) => sum + each.width + GAP, -GAP) / 2;
  for (const station of row) {
    station.x = left + station.width / 2;
    left += station.width + GAP;
  }
}

/** @param {Station[]} stations */
function middleOf(stations) {
  return stations.length ? stations.reduce((sum, each) => sum + each.x, 0) / stations.length : null;
}

/** The points that a branch passes, from its source's edge to its target's.
 * One that returns to its own step has only the point on that step's right.
 * @param {Station[]} chain @returns {Point[]} */
function course(chain) {
  if (chain.length === 1) return [{ x: chain[0].x + chain[0].width / 2, y: chain[0].y }];
  const [first, last] = [chain[0], chain[chain.length - 1]];
  const half = (Math.sign(last.y - first.y) * STEP_HEIGHT) / 2;
  const through = chain.slice(1, -1).flatMap(({ x, y }) => [
    { x, y: y - half },
    { x, y: y + half },
  ]);
  // Between neighbours that each lead to the other, the way back runs beside the way on.
  const aside = half < 0 && chain.length === 2 ? PORT_SPACING : 0;
  return [
    { x: port(first, chain[1]) + aside, y: first.y + half },
    ...through,
    { x: port(last, chain[chain.length - 2]) + aside, y: last.y - half },
  ];
}

/** Branches meet a step in the order of where they come from, so that they don't cross there.
 * @param {Station} step @param {Station} other */
function port(step, other) {
  const side = [...(other.y > step.y ? step.below : step.above)].sort((a, b) => a.x - b.x);
  const spacing = Math.min(PORT_SPACING, (step.width - 2 * PORT_SPACING) / side.length);
  return step.x + (side.indexOf(other) - (side.length - 1) / 2) * spacing;
}
