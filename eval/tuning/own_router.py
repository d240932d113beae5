"""`trivium router train`: a collection's own router, tested on questions that it didn't see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import lil_array

from core.errors import InvalidInput
from core.models.network import Matrix, softmax
from eval.harness.records import Record, by_question
from eval.metrics.statistics import Interval, interval
from eval.tuning.folds import FOLDS, folds_of
from router.classify.ladder import CLASSES
from router.classify.own_router import OwnRouter, prior_logits
from router.classify.wording import patterns, tokens
from router.contracts.routing import AUTO, RoutingSignals
from router.contracts.settings import RoutingSettings
from router.pipeline.decision import decide

_SEEN_IN = 2  # questions, for a word or a pattern to count
_PULL_TO_SHIPPED = 2.0


class Example(NamedTuple):
    record: Record
    signals: RoutingSignals
    route: str


@dataclass(frozen=True)
class RouterTrial:
    router: OwnRouter
    """Fitted to all the questions."""
    examples: Counter[str]
    before: float
    """Route accuracy of the router that the eval ran with."""
    after: float
    """Of each question, by a router fitted to the other folds."""
    change: Interval

    @property
    def wins(self) -> bool:
        return self.change.low > 0


def train_router(records: Sequence[Record], settings: RoutingSettings) -> RouterTrial:
    examples = _examples(records)
    folds = folds_of([each.record for each in examples], "questions whose right route is known")
    if len({each.route for each in examples}) < 2:
        raise InvalidInput(
            f"Every question here needs {examples[0].route}, so there is nothing to tell apart. "
            "Add other kinds of question, or force that route with a rule."
        )
    routers = [
        _fit([each for each, own in zip(examples, folds, strict=True) if own != fold])
        for fold in range(FOLDS)
    ]

    def is_right(example: Example, router: OwnRouter | None) -> bool:
        record, signals, route = example
        if router:
            probabilities = router.adjust(record.question, record.shipped_probabilities)
            share = sum(signals.probabilities[each] for each in CLASSES)
            scaled = signals.probabilities | {each: share * probabilities[each] for each in CLASSES}
            signals = signals.model_copy(update={"probabilities": scaled})
        return decide(record.question, AUTO, signals, settings).routes[0] == route

    before = [is_right(each, None) for each in examples]
    after = [is_right(each, routers[fold]) for each, fold in zip(examples, folds, strict=True)]
    return RouterTrial(
        _fit(examples),
        Counter(each.route for each in examples),
        fmean(before),
        fmean(after),
        interval([b - a for a, b in zip(before, after, strict=True)]),
    )


def _examples(records: Sequence[Record]) -> list[Example]:
    """The right route is the one for the question's type, or else the first to answer right."""
    if not any(record.route == AUTO and record.signals for record in records):
        raise InvalidInput(
            "These records don't hold the router's choices. Run `trivium eval` with the auto route."
        )
    found = []
    for routes in by_question(records).values():
        if (auto := routes.get(AUTO)) and auto.signals:
            outcomes = (outcome for record in routes.values() for outcome in record.outcomes)
            answered = {each.route for each in outcomes if each.answer and each.accuracy == 1}
            route = auto.right_route or next((r for r in CLASSES if r in answered), None)
            if route and route in CLASSES:
                found.append(Example(auto, auto.signals, route))
    return found


def _fit(examples: Sequence[Example]) -> OwnRouter:
    """A logistic regression that starts from the shipped logits, which scikit-learn's can't."""
    routes = [route for route in CLASSES if any(each.route == route for each in examples)]
    questions = [each.record.question for each in examples]
    used_in = Counter(word for question in questions for word in set(tokens(question)))
    vocabulary = frozenset(word for word, count in used_in.items() if count >= _SEEN_IN)
    found = [patterns(question, vocabulary) for question in questions]
    seen_in = Counter(pattern for each in found for pattern in each)
    columns = {p: n for n, p in enumerate(sorted(p for p in seen_in if seen_in[p] >= _SEEN_IN))}
    filling = lil_array((len(examples), len(columns)))
    for row, each in enumerate(found):
        filling[row, [columns[pattern] for pattern in each & columns.keys()]] = 1
    table = filling.tocsr()
    priors = np.array([prior_logits(e.record.shipped_probabilities, routes) for e in examples])
    wanted = np.array([[each.route == route for route in routes] for each in examples])

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        probabilities = softmax(priors + table @ flat.reshape(-1, len(routes)))
        value = -np.log(probabilities[wanted]).sum() + _PULL_TO_SHIPPED * flat @ flat / 2
        return value, (table.T @ (probabilities - wanted)).ravel() + _PULL_TO_SHIPPED * flat

    fitted = minimize(loss, np.zeros(len(columns) * len(routes)), jac=True, method="L-BFGS-B").x
    weights = dict(zip(columns, fitted.reshape(-1, len(routes)).round(3).tolist(), strict=True))
    return OwnRouter(routes=routes, vocabulary=vocabulary, weights=weights)
