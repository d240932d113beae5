"""Joins the workers' outcomes: routes' evidence by rank, and conclusions with what they cite."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from core.records.passages import Passage
from core.text.citations import cited_numbers, renumbered
from router.contracts.evidence import Conclusion, Evidence, ScoredPassage, SubAnswers
from router.contracts.response import Worker
from router.flows.workers import WorkerResult

_RANK_OFFSET = 2
_LEAST_WEIGHT = 0.1


def fused(
    outcomes: Sequence[WorkerResult], probabilities: Mapping[str, float], most: int
) -> Evidence:
    """By reciprocal rank, each route counting as far as the classifier believes in it."""
    if computed := next(
        (each.evidence for each in outcomes if each.evidence.computed_answer), None
    ):
        return replace(computed, warnings=())
    votes: dict[Passage, float] = defaultdict(float)
    total = 0.0
    for outcome in outcomes:
        weight = _LEAST_WEIGHT + probabilities.get(outcome.worker.route, 0)
        total += weight / _RANK_OFFSET
        for rank, passage in enumerate(outcome.evidence.ranked):
            votes[passage] += weight / (rank + _RANK_OFFSET)
    ranked = sorted(votes, key=lambda passage: -votes[passage])
    found = tuple(ScoredPassage(passage, votes[passage] / total) for passage in ranked)
    # Chains that were found for a worker's own question don't hold for the run's.
    own = (each.evidence for each in outcomes if each.worker.status == "retrieved")
    chained = next((evidence for evidence in own if evidence.chains), Evidence())
    return Evidence(found, chained.chains, connects=chained.connects).best(most)


def concluded(outcomes: Sequence[WorkerResult]) -> tuple[Evidence, list[Worker]]:
    """The workers' conclusions then cite the joined evidence."""
    scores: dict[Passage, float] = {}
    conclusions, workers = [], []
    for worker, evidence, *_ in outcomes:
        if worker.conclusion:
            numbers = {}
            for number in cited_numbers(worker.conclusion):
                passage, score = evidence.passages[number - 1]
                scores.setdefault(passage, score)
                numbers[number] = list(scores).index(passage) + 1
            text = renumbered(worker.conclusion, numbers)
            conclusions.append(Conclusion(worker.question, text, worker.support or 0))
            worker = worker.model_copy(update={"conclusion": text})
        workers.append(worker)
    found = tuple(ScoredPassage(*item) for item in scores.items())
    return Evidence(found, content=SubAnswers(tuple(conclusions))), workers
