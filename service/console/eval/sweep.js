// Looks figures up in what POST /tune replayed. No routing is decided here.

/** Null if those thresholds need a route that the eval didn't run.
 * @param {Api.ThresholdSweep} sweep @param {Api.Thresholds} thresholds @returns {Api.Figures | null} */
export function figuresAt({ steps, figures }, thresholds) {
  const place = Object.entries(steps).reduce(
    (sum, [name, values]) => sum * values.length + values.indexOf(thresholds[name]),
    0,
  );
  const found = Object.entries(figures).map(([name, values]) => [name, values[place]]);
  return figures.accuracy[place] === null ? null : Object.fromEntries(found);
}

/** Those with more than one value: the others' routes weren't in the eval.
 * @param {Api.ThresholdSweep} sweep */
export function tunable({ steps }) {
  return Object.keys(steps).filter((name) => steps[name].length > 1);
}
