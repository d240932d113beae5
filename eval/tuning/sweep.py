"""The figures at every set of thresholds at once, so that a client can explore by looking up."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from pydantic import BaseModel, ConfigDict

from core.errors import InvalidInput
from eval.harness.records import Record
from eval.tuning.grid import ThresholdGrid, Thresholds
from eval.tuning.objective import Objective
from eval.tuning.replay import Figures
from eval.tuning.thresholds import Tuning, replayable, tune
from router.contracts.routing import LADDER
from router.contracts.settings import RoutingSettings

_LARGEST_FIGURE = 1e12  # so that no sum of them overflows


class ThresholdSweep(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    questions: int
    """Those with a scored answer."""
    current: dict[str, float]
    steps: dict[str, list[float]]
    """The values tried for each threshold, the current one among them."""
    figures: dict[str, list[float | None]]
    """Each figure's mean for a question, at each combination of `steps`, the last varying fastest.

    Null where that needs a route that the eval didn't run, or a price that it didn't know.
    """
    tuning: Tuning | None = None
    """What `trivium tune --json` prints."""
    declined: str | None = None
    """Or why it wouldn't."""


def sweep(records: Sequence[Record], settings: RoutingSettings) -> ThresholdSweep:
    for number, record in enumerate(records, 1):
        if flaw := _flaw(record):
            raise InvalidInput(f"Record {number} {flaw}. Send them as `trivium eval` wrote them.")
    questions = replayable(records)
    grid = asyncio.run(ThresholdGrid.replayed(questions, settings))
    means = grid.means(np.ones(len(questions), dtype=bool))
    points = {thresholds: figures.by_name() for thresholds, figures in means.items()}
    in_order = [points.get(Thresholds(*values), {}) for values in product(*grid.steps.values())]
    found = ThresholdSweep(
        questions=len(questions),
        current=Thresholds.of(settings)._asdict(),
        steps=grid.steps,
        figures={name: [point.get(name) for point in in_order] for name in Figures._fields},
    )
    try:
        found.tuning = tune(records, settings, Objective(), grid)
    except InvalidInput as refusal:
        found.declined = str(refusal)
    return found


def _flaw(record: Record) -> str | None:
    """What no eval writes, and a replay would trip over."""
    if record.signals and (lacking := [r for r in LADDER if r not in record.signals.probabilities]):
        return f"has no probability for {' or '.join(lacking)} in its signals"
    if not all(0 <= figure <= _LARGEST_FIGURE for figure in _figures_in(record) if figure):
        return "has a figure that is negative, or too large to be real"
    return None


def _figures_in(record: Record) -> Iterator[float | None]:
    yield from (record.accuracy, *record.stages_ms.values())
    for outcome in record.outcomes:
        yield from (
            outcome.accuracy,
            abs(outcome.net or 0),
            outcome.latency_ms,
            *outcome.usage.model_dump().values(),
        )
