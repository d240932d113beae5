"""The verifier. Support is its estimate of the chance that a draft is right."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from core.models.network import Network, sigmoid
from core.text.citations import cited_numbers, marks, without_marks
from core.text.terms import terms
from router.answer_forms import is_yes_or_no
from router.decision import Signals, general_chances, wants_summary
from router.paths.search import PathSearch
from router.support import feature_row
from router.synthesis.draft import Assignment, Draft
from router.synthesis.grounding import claim_terms, grounded_share, short_forms
from router.topic import topic_coverage

_LONG_ANSWER_TERMS = 25
_WELL_GROUNDED = 0.6
_TAKEN_AS_RELEVANT = 0.8


class Verifier:
    def __init__(self, networks: Mapping[str, Network]) -> None:
        """One network for each kind of draft but `summary`."""
        self._networks = networks

    def best(
        self, drafts: Sequence[Draft], assignment: Assignment, search: PathSearch, signals: Signals
    ) -> tuple[Draft | None, float]:
        chain = general_chances(signals.probabilities)["graph"]
        scored = ((draft, self._support(draft, assignment, search, chain)) for draft in drafts)
        draft, support = max(scored, key=lambda pair: pair[1], default=(None, 0.0))
        is_summary = assignment.wants_summary
        if assignment.evidence.themes and "global" in signals.probabilities:
            # Themes are listed whatever was asked, so only the question can say that they fit.
            is_summary = wants_summary(signals.probabilities)
        # The networks learned from questions that were asked of the right collection.
        return draft, round(support * (1 if is_summary else signals.relatedness), 4)

    def _support(
        self, draft: Draft, assignment: Assignment, search: PathSearch, graph_chance: float
    ) -> float:
        if conclusions := assignment.evidence.conclusions:
            return _grounding(draft, assignment) * fmean(each.support for each in conclusions)
        if assignment.guidance.is_report:
            return _grounding(draft, assignment)
        answer = without_marks(draft.text)
        is_essay = draft.kind == "written" and len(terms(answer)) > _LONG_ANSWER_TERMS
        if assignment.wants_summary or is_essay or assignment.evidence.ends:
            return _prose_support(draft, assignment, search)
        # The networks learned from short answers, so an LLM's sentence is cut down to those.
        forms = short_forms(answer, assignment) if draft.kind == "written" else [answer]
        cited = marks(cited_numbers(draft.text))
        rows = [
            feature_row(replace(draft, text=f"{form} {cited}"), assignment, search, graph_chance)
            for form in forms
        ]
        support = sigmoid(self._networks[draft.kind].logits(rows).max())
        if is_yes_or_no(answer):
            return support
        # They saw few invented answers, so this much is a rule.
        claim = claim_terms(answer, assignment.question)
        return support * min(grounded_share(claim, assignment.evidence.numbers) / _WELL_GROUNDED, 1)


def _prose_support(draft: Draft, assignment: Assignment, search: PathSearch) -> float:
    """For long answers there are no right-or-wrong labels to learn from."""
    on_topic = topic_coverage(assignment.question, assignment.evidence.numbers)
    is_given = search.probe.scope.names_documents or assignment.evidence.themes
    if is_given or assignment.evidence.ends or draft.kind == "written":
        # The user asked about just these documents, they hold both ends, or an LLM could decline.
        on_topic = max(on_topic, _TAKEN_AS_RELEVANT)
    return _grounding(draft, assignment) * on_topic**2


def _grounding(draft: Draft, assignment: Assignment) -> float:
    """How far the sources hold what the draft adds to the questions that it answers."""
    said, evidence = set(terms(without_marks(draft.text))), assignment.evidence
    parts = (term for each in evidence.conclusions for term in terms(each.question))
    added = said - {*assignment.question.terms, *parts} or said
    return min(grounded_share(added, evidence.numbers) / _WELL_GROUNDED, 1)
