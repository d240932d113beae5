"""Every question replayed at every set of thresholds worth trying."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.models.network import Matrix
from eval.tuning.replay import Figures, NotRecorded, Recorded
from router.contracts.routing import AUTO_ROUTES, LADDER
from router.contracts.settings import RoutingSettings
from router.pipeline.decision import Decision, turning_points

_NEVER = 1.01
_STEPS = [step / 20 for step in range(20)]
_FEW_STEPS = [0.2, 0.8, _NEVER]
_WITH_THRESHOLDS = "graph", "long_context", "global", "facts"


class Thresholds(NamedTuple):
    graph_threshold: float
    long_context_threshold: float
    min_support: float
    global_threshold: float = RoutingSettings().global_threshold
    facts_threshold: float = RoutingSettings().facts_threshold

    @classmethod
    def of(cls, settings: RoutingSettings) -> Self:
        return cls(*(getattr(settings, field) for field in cls._fields))

    @property
    def of_routes(self) -> "Thresholds":
        return self._replace(min_support=0)


@dataclass(frozen=True, repr=False)  # `asyncio.run` takes the repr of its result, for seconds
class ThresholdGrid:
    """A question has only a few possible decisions, so each is replayed once and then looked up."""

    choices: dict[Thresholds, NDArray[np.int64]]
    """For the routes' thresholds, which of its decisions each question gets."""
    supports: list[float]
    results: Matrix
    """By question, decision, `min_support` and figure. NaN accuracy marks what wasn't recorded."""

    @classmethod
    async def replayed(cls, questions: Sequence[Recorded], current: RoutingSettings) -> Self:
        given = zip(Thresholds.of(current), Thresholds.of(RoutingSettings()), strict=True)
        steps = [[*_STEPS, _NEVER], [*_STEPS[::2], _NEVER], _STEPS]
        for route in ("global", "facts"):
            is_in_play = any(route in each.outcomes for each in questions)
            steps.append(_FEW_STEPS if is_in_play else [getattr(current, f"{route}_threshold")])
        graph, long_context, supports, *others = (
            sorted({*each, *extra}) for each, extra in zip(steps, given, strict=True)
        )
        axes = graph, long_context, *others
        settings = cache(lambda *each: current.model_copy(update=_of_routes(each)._asdict()))
        choices = np.zeros((*map(len, axes), len(questions)), dtype=np.int64)
        shape = len(questions), len(AUTO_ROUTES) * len(LADDER), len(supports), len(Figures._fields)
        results = np.full(shape, np.nan)
        for number, question in enumerate(questions):
            decisions, choices[..., number] = _decisions(question, axes, settings)
            for (place, decision), (step, support) in product(
                enumerate(decisions), enumerate(supports)
            ):
                with suppress(NotRecorded):
                    results[number, place, step] = await question.replay(decision, support)
        rows = choices.reshape(-1, len(questions))
        return cls(dict(zip(map(_of_routes, product(*axes)), rows, strict=True)), supports, results)

    @property
    def size(self) -> int:
        return len(self.choices) * len(self.supports)

    @property
    def steps(self) -> dict[str, list[float]]:
        """The values tried for each threshold."""
        columns = zip(Thresholds._fields, zip(*self.choices, strict=True), strict=True)
        tried = {name: sorted(set(values)) for name, values in columns}
        return tried | {"min_support": self.supports}

    def at(self, thresholds: Thresholds) -> Matrix:
        """Each question's figures."""
        return self._by_support(thresholds.of_routes)[
            :, self.supports.index(thresholds.min_support)
        ]

    def means(self, among: NDArray[np.bool_]) -> dict[Thresholds, Figures]:
        """Over these questions, at all the thresholds at which every question can be replayed."""
        found = {}
        for thresholds in self.choices:
            table = self._by_support(thresholds)
            has_gaps = np.isnan(table[..., 0].sum(axis=0))
            means = table[among].mean(axis=0).tolist()
            for support, figures, has_gap in zip(self.supports, means, has_gaps, strict=True):
                if not has_gap:
                    found[thresholds._replace(min_support=support)] = Figures(*figures)
        return found

    def _by_support(self, thresholds: Thresholds) -> Matrix:
        return self.results[np.arange(len(self.results)), self.choices[thresholds]]


def _of_routes(values: Sequence[float]) -> Thresholds:
    graph, long_context, *others = values
    return Thresholds(graph, long_context, 0, *others)


def _decisions(
    question: Recorded, axes: Sequence[list[float]], settings: Callable[..., RoutingSettings]
) -> tuple[list[Decision], NDArray[np.int64]]:
    """Its distinct decisions, and which it gets at each combination of the routes' thresholds."""
    tried, alike = [], []
    for route, values in zip(_WITH_THRESHOLDS, axes, strict=True):
        passed = np.searchsorted(sorted(turning_points(route, question.signals)), values)
        _, firsts, same_as = np.unique(passed, return_index=True, return_inverse=True)
        tried.append([values[first] for first in firsts])
        alike.append(same_as)
    made = [question.decide(settings(*each)) for each in product(*tried)]
    distinct = {decision.routes: decision for decision in made}
    places = np.reshape([[*distinct].index(each.routes) for each in made], [*map(len, tried)])
    return [*distinct.values()], places[np.ix_(*alike)]
