"""Every question replayed at every set of thresholds worth trying."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from core.models.network import Matrix
from eval.tuning.replay import Figures, NotRecorded, Recorded
from router.routes import LADDER, ROUTES
from router.settings import RoutingSettings

_NEVER = 1.01
_STEPS = [step / 20 for step in range(20)]
_FEW_STEPS = [0.2, 0.8, _NEVER]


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


@dataclass(frozen=True)
class Grid:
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
        tried = (Thresholds(*each) for each in product(graph, long_context, [0], *others))
        settings = {each: current.model_copy(update=each._asdict()) for each in tried}
        choices = {bars: np.zeros(len(questions), dtype=np.int64) for bars in settings}
        shape = len(questions), len(ROUTES) * len(LADDER), len(supports), len(Figures._fields)
        results = np.full(shape, np.nan)
        for number, question in enumerate(questions):
            places: dict[tuple[str, ...], int] = {}
            decisions = {}
            for bars, each in settings.items():
                decision = question.decide(each)
                choices[bars][number] = place = places.setdefault(decision.routes, len(places))
                decisions[place] = decision
            for (place, decision), (step, bar) in product(decisions.items(), enumerate(supports)):
                with suppress(NotRecorded):
                    results[number, place, step] = await question.replay(decision, bar)
        return cls(choices, supports, results)

    @property
    def size(self) -> int:
        return len(self.choices) * len(self.supports)

    def at(self, thresholds: Thresholds) -> Matrix:
        """Each question's figures."""
        return self._by_support(thresholds.of_routes)[
            :, self.supports.index(thresholds.min_support)
        ]

    def means(self, among: NDArray[np.bool_]) -> dict[Thresholds, Figures]:
        """Over these questions, at all the thresholds at which every question can be replayed."""
        found = {}
        for bars in self.choices:
            table = self._by_support(bars)
            has_gaps = np.isnan(table[..., 0].sum(axis=0))
            means = table[among].mean(axis=0).tolist()
            for bar, figures, has_gap in zip(self.supports, means, has_gaps, strict=True):
                if not has_gap:
                    found[bars._replace(min_support=bar)] = Figures(*figures)
        return found

    def _by_support(self, bars: Thresholds) -> Matrix:
        return self.results[np.arange(len(self.results)), self.choices[bars]]
