"""Trains relatedness: each corpus is asked its own questions, and other corpora's."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.models.network import Network
from core.text.terms import chinese_share
from eval.suites.format import Case, Suite, sample
from eval.training.corpora import TrainingCorpus
from eval.training.fitting import Rows, TrainingRow, fit_network
from router.classify.relatedness import FEATURES, features

_MOST_QUESTIONS = 130
_SMALL_CORPORA = 8  # a user's first try is on a file or two, where most words are unknown
_SMALL_CORPUS_STRANGERS = 40  # the search finds anything related for few of them
_STRANGER_WEIGHT = 0.5  # most questions are asked of the right collection


def collect(corpus: TrainingCorpus, strangers: Sequence[str]) -> Rows:
    rng = random.Random(corpus.suite.name)
    own = [case for case in corpus.cases if case.supporting and case.type != "summary"]
    is_chinese = chinese_share(corpus.suite.documents[0].text) > 0.3
    strangers = [text for text in strangers if (chinese_share(text) > 0.3) == is_chinese]

    def rows(corpus: TrainingCorpus, cases: Sequence[Case], others: int) -> Iterator[TrainingRow]:
        foreign = [Case(question=text) for text in rng.sample(strangers, others)]
        for case, path_search in corpus.searches([*cases, *foreign], {}):
            if path_search.search.found_related:
                is_own = bool(case.supporting)
                yield TrainingRow(
                    features(path_search.search), is_own, 1 if is_own else _STRANGER_WEIGHT
                )

    found = list(rows(corpus, sample(own, _MOST_QUESTIONS), _MOST_QUESTIONS))
    for case in rng.sample(own, min(len(own), _SMALL_CORPORA)):
        needed = set(case.supporting or ())
        documents = [document for document in corpus.suite.documents if document.id in needed]
        cases = [other for other in own if needed.issuperset(other.supporting or ())]
        small = replace(corpus, suite=Suite("small", documents, cases))
        found += rows(small, sample(cases, _SMALL_CORPORA), _SMALL_CORPUS_STRANGERS)
    return Rows.of(FEATURES, found)


def fit(rows: Sequence[Rows]) -> Network:
    return fit_network(Rows.joined(rows), hidden=8, penalty=0.3, epochs=100)
