"""Joins the workers' outcomes: routes' evidence by rank, and conclusions with what they cite."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.text.citations import cited_numbers, renumbered
from router.evidence import Conclusion, Evidence, Found
from router.flows.workers import Outcome
from router.matching import Match
from router.probe import Probe
from router.response import Worker

_RANK_OFFSET = 2
_LEAST_WEIGHT = 0.1


def fused(
    outcomes: Sequence[Outcome], chances: Mapping[str, float], probe: Probe, most: int
) -> Evidence:
    """By reciprocal rank, each route counting as far as the classifier believes in it."""
    if computed := next((each.evidence for each in outcomes if each.evidence.computed), None):
        return replace(computed, warnings=())
    votes: dict[Match, float] = defaultdict(float)
    total = 0.0
    for outcome in outcomes:
        weight = _LEAST_WEIGHT + chances.get(outcome.worker.route, 0)
        total += weight / _RANK_OFFSET
        passages = [match.passage for match in outcome.evidence.ranked]
        for rank, match in enumerate(probe.match_passages(passages)):
            votes[match] += weight / (rank + _RANK_OFFSET)
    found = tuple(Found(m, votes[m] / total) for m in sorted(votes, key=lambda m: -votes[m]))
    return replace(_with_paths(outcomes, probe), found=found, warnings=()).best(most)


def _with_paths(outcomes: Sequence[Outcome], probe: Probe) -> Evidence:
    """Paths that were found for a worker's own question don't hold for the run's."""
    for evidence in (outcome.evidence for outcome in outcomes):
        if evidence.paths and evidence.ranked[0].question is probe.question:
            return evidence
    return Evidence(())


def concluded(outcomes: Sequence[Outcome], probe: Probe) -> tuple[Evidence, list[Worker]]:
    """The workers' conclusions then cite the joined evidence."""
    scores: dict[Match, float] = {}
    conclusions, workers = [], []
    for worker, evidence, *_ in outcomes:
        if worker.conclusion:
            numbers = {}
            for number in cited_numbers(worker.conclusion):
                theirs, score = evidence.found[number - 1]
                (match,) = probe.match_passages([theirs.passage])
                scores.setdefault(match, score)
                numbers[number] = list(scores).index(match) + 1
            text = renumbered(worker.conclusion, numbers)
            conclusions.append(Conclusion(worker.question, text, worker.support or 0))
            worker = worker.model_copy(update={"conclusion": text})
        workers.append(worker)
    found = tuple(Found(*item) for item in scores.items())
    return Evidence(found, conclusions=tuple(conclusions)), workers
