"""Trains relatedness: each corpus is asked its own questions, and other corpora's."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.models.network import Network
from core.text.terms import chinese_share
from eval.suites import Case, Suite, sample
from eval.training.fitting import Row, Rows, fit_network
from eval.training.grounds import Ground
from router.relatedness import FEATURES, features

_MOST_QUESTIONS = 130
_SMALL_CORPORA = 8  # a user's first try is on a file or two, where most words are unknown
_SMALL_CORPUS_STRANGERS = 40  # few of them get past the probe
_STRANGER_WEIGHT = 0.5  # most questions are asked of the right collection


def collect(ground: Ground, strangers: Sequence[str]) -> Rows:
    chance = random.Random(ground.suite.name)
    own = [case for case in ground.cases if case.supporting and case.type != "summary"]
    is_chinese = chinese_share(ground.suite.documents[0].text) > 0.3
    strangers = [text for text in strangers if (chinese_share(text) > 0.3) == is_chinese]

    def rows(corpus: Ground, cases: Sequence[Case], others: int) -> Iterator[Row]:
        foreign = [Case(question=text) for text in chance.sample(strangers, others)]
        for case, search in corpus.searches([*cases, *foreign], {}):
            if search.probe.found_related:
                is_own = bool(case.supporting)
                yield Row(features(search.probe), is_own, 1 if is_own else _STRANGER_WEIGHT)

    found = list(rows(ground, sample(own, _MOST_QUESTIONS), _MOST_QUESTIONS))
    for case in chance.sample(own, min(len(own), _SMALL_CORPORA)):
        needed = set(case.supporting or ())
        documents = [document for document in ground.suite.documents if document.id in needed]
        cases = [other for other in own if needed.issuperset(other.supporting or ())]
        small = replace(ground, suite=Suite("small", documents, cases))
        found += rows(small, sample(cases, _SMALL_CORPORA), _SMALL_CORPUS_STRANGERS)
    return Rows.of(FEATURES, found)


def fit(rows: Sequence[Rows]) -> Network:
    return fit_network(Rows.joined(rows), hidden=8, penalty=0.3, epochs=100)
