"""Trains the path search's scorers, each on what the ones before it find."""

import random
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from core.models.network import Network
from eval.metrics.scores import contains, holds_quote
from eval.suites.format import Case
from eval.training.corpora import TrainingCorpus
from eval.training.fitting import Rows, TrainingRow, fit_network
from router.graph.paths.bridges import Bridge
from router.graph.paths.features import LATER_STEP
from router.graph.paths.search import SCORERS, PathSearch
from router.search.matching import Match

_MOST_QUESTIONS = 400
_SINGLE_HOP_QUESTIONS = 100  # from a suite with no others
_EASY_NEGATIVE_RATE = 0.1  # most steps are plainly wrong, and a sample of those teaches as much
_SHORT_CHAIN_STRIDE = 4
_BRIDGE_SOURCES = 4
_BRIDGE_QUESTIONS = 100
_FUSED_GAP, _BRIDGE, _TITLE = map(LATER_STEP.index, ("fused_gap", "bridge_probability", "to_title"))


def collect(corpus: TrainingCorpus, name: str, scorers: Mapping[str, Network]) -> Rows:
    weights = _case_weights(corpus, name)
    cases = [case for case in corpus.cases if case.id in weights]
    rng, rows = random.Random(0), []
    for case, path_search in corpus.searches(cases, scorers):
        found = (
            _bridge_rows(case, path_search)
            if name == "bridges"
            else _step_rows(case, path_search, int(name[-1]))
        )
        kept = (row for row in found if rng.random() < 1 / row.weight)
        rows += [row._replace(weight=row.weight * weights[case.id]) for row in kept]
    return Rows.of(SCORERS[name], rows)


def learned_from(corpus: TrainingCorpus) -> set[str | None]:
    """The ids of the questions that any scorer sees."""
    return {id_ for name in SCORERS for id_ in _case_weights(corpus, name)}


def _case_weights(corpus: TrainingCorpus, name: str) -> dict[str | None, float]:
    """The questions that this scorer learns from, by id."""
    cases = [case for case in corpus.cases if case.supporting and not case.is_summary]
    if name == "bridges":
        cases = [case for case in cases if case.type == "multi_hop"][:_BRIDGE_QUESTIONS]
    has_chains = any(case.type != "single_hop" for case in cases)
    cases = cases[: _MOST_QUESTIONS if has_chains else _SINGLE_HOP_QUESTIONS]
    weights = {case.id: 1.0 for case in cases}
    if name == "paths-3":  # a short chain has only wrong paths this long, so a sample will do
        short = [case.id for case in cases if len(case.quotes or case.supporting or ()) < 3]
        weights = {id_: 1.0 for id_ in weights if id_ not in short}
        weights |= dict.fromkeys(short[::_SHORT_CHAIN_STRIDE], _SHORT_CHAIN_STRIDE)
    return weights


def fit(rows: Sequence[Rows]) -> Network:
    return fit_network(Rows.joined(rows))


def _step_rows(case: Case, path_search: PathSearch, length: int) -> Iterator[TrainingRow]:
    if not (steps := path_search.steps(length)):
        return
    is_evidence = np.array([_is_evidence(case, match) for match in path_search.search.matches])
    labels = map(all, is_evidence[steps.rows].tolist())
    for features, label in zip(steps.features.tolist(), labels, strict=True):
        is_easy = length > 1 and not label and _is_easy(features)
        yield TrainingRow(features, label, 1 / _EASY_NEGATIVE_RATE if is_easy else 1)


def _bridge_rows(case: Case, path_search: PathSearch) -> Iterator[TrainingRow]:
    if not (seeds := [path.matches[0] for path in path_search.paths(1, _BRIDGE_SOURCES)]):
        return
    found, is_evidence = path_search.bridges_from(seeds), cache(partial(_is_evidence, case))
    for entry, features in enumerate(found.table.tolist()):
        (source, target), bridge = found.ends(entry), found.one(entry)
        joins_evidence = is_evidence(source) and is_evidence(target)
        label = joins_evidence and _is_right(case, source, bridge, target)
        if label is not None:
            is_easy = not label and bridge.anchor.promise < 0.5
            yield TrainingRow(features, label, 1 / _EASY_NEGATIVE_RATE if is_easy else 1)


def _is_right(case: Case, source: Match, bridge: Bridge, target: Match) -> bool | None:
    """Of a bridge between two pieces of evidence. Without quotes, only a title is known to be."""
    if not case.quotes:
        return bridge.anchor.key in (source.subject, target.subject) or None
    first = _quotes_in(case, source, bridge.anchor.sentence)
    return bool(first and _quotes_in(case, target, bridge.target_sentence) - first)


def _is_easy(features: Sequence[float]) -> bool:
    return features[_FUSED_GAP] < -0.4 and features[_BRIDGE] < 0.01 and not features[_TITLE]


def _is_evidence(case: Case, match: Match) -> bool:
    passage = match.passage
    if passage.document_id not in (case.supporting or ()):
        return False
    if case.quotes:
        return any(holds_quote(passage.text, quote) for quote in case.quotes)
    holds_answer = any(contains(passage.text, answer) for answer in case.answers or ())
    return holds_answer or (passage.position == 0 and case.type != "single_hop")


def _quotes_in(case: Case, match: Match, place: int) -> set[str]:
    """The quotes that overlap this sentence."""
    sentence = match.passage.analysis.sentences[place]
    starts = {quote: match.passage.text.find(quote) for quote in case.quotes or ()}
    return {
        q for q, at in starts.items() if 0 <= at < sentence.end and at + len(q) > sentence.start
    }
