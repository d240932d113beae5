"""Trains the verifier on the built-in model's right and wrong answers."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from core.models.network import Network
from core.text.citations import marks, without_marks
from eval.metrics import contains
from eval.suites import Case, sample
from eval.training.fitting import Row, Rows, fit_logistic, fit_network
from eval.training.grounds import Ground
from router.budget import Ledger
from router.classifier import Classifier
from router.decision import Signals, decide
from router.evidence import Retrieval
from router.facts.tabling import Tabling
from router.request import AUTO
from router.routes import ROUTES
from router.settings import BudgetSettings, RoutingSettings
from router.support import FEATURES, feature_row
from router.synthesis.builtin import BuiltinSynthesizer
from router.synthesis.draft import Assignment, Draft

_MOST_QUESTIONS = 90
_ESCALATED_SHARE = 0.1
_ENOUGH_FOR_A_NETWORK = 2000

# No LLM's answers are at hand to learn from, so accepted answers stand in for its right ones and
# the built-in model's mistakes for its wrong ones. This weight assumes that it is mostly right.
_LLM_MISTAKE_WEIGHT = 0.12


def collect(
    ground: Ground,
    scorers: Mapping[str, Network],
    classifier: Classifier,
    builtin: BuiltinSynthesizer,
) -> dict[str, Rows]:
    """Rows for each kind of draft."""
    cases = [case for case in ground.cases if case.accepted is not None and not case.is_summary]
    chance, rows = random.Random(0), defaultdict(list)
    for case, search in ground.searches(sample(cases, _MOST_QUESTIONS), scorers):
        probabilities = classifier.probabilities(search)
        routes = decide(
            case.question, AUTO, Signals(probabilities=probabilities), RoutingSettings()
        ).routes
        tabling = Tabling(search.probe, ground.encoder, max_rows=1)
        for name in routes[: 2 if chance.random() < _ESCALATED_SHARE else 1]:
            route = ROUTES[name]
            evidence = route.retrieve(
                Retrieval(search, None, route.default_max_tokens, False, tabling)
            )
            task = Assignment(search.probe.question, evidence, wants_summary=False)
            drafts = builtin.drafts(task, Ledger(BudgetSettings().max_tokens, None))
            for draft, weight in [
                *((d, 1.0) for d in drafts),
                *_as_an_llm_might(case, task, drafts),
            ]:
                features = feature_row(draft, task, search, probabilities["graph"])
                rows[draft.kind].append(Row(features, _is_right(case, draft), weight))
    return {kind: Rows.of(FEATURES, found) for kind, found in rows.items()}


def fit(rows: Sequence[Rows]) -> Network:
    joined = Rows.joined(rows)
    if len(joined.table) < _ENOUGH_FOR_A_NETWORK:
        return fit_logistic(joined)
    return fit_network(joined, penalty=1.5, epochs=100)


def _is_right(case: Case, draft: Draft) -> bool:
    return any(contains(without_marks(draft.text), answer) for answer in case.accepted or ())


def _as_an_llm_might(
    case: Case, task: Assignment, drafts: list[Draft]
) -> Iterator[tuple[Draft, float]]:
    for draft in drafts:
        if draft.kind == "span" and not _is_right(case, draft):
            yield Draft(draft.text, "written"), _LLM_MISTAKE_WEIGHT
    for answer in (case.accepted or [])[:1]:
        needed = {
            m: n
            for m, n in task.evidence.numbers.items()
            if m.passage.document_id in (case.supporting or ())
        }
        if answer in ("yes", "no") or any(
            contains(match.passage.standalone_text, answer) for match in needed
        ):
            yield Draft(f"{answer} {marks(needed.values())}", "written"), 1.0
