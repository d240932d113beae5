"""The stages of a query, in their order.

A stage is shared by all queries, and keeps nothing of one. It returns a plain value, and a model
that it is handed already keeps to the query's budget.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from core.models.budget import BudgetedLlm
from core.models.llm import Llm, TextSink
from core.records.passages import Passage
from router.contracts.answer import Answer, AnswerRequest, NoAnswer
from router.contracts.evidence import Evidence, ScoredPassage
from router.contracts.policy import Correction
from router.contracts.request import Turn
from router.contracts.response import ResponseWarning
from router.contracts.routing import Classification, Explanation
from router.contracts.verdict import Answerability, Claim, SourceText
from router.search.hybrid import HybridSearch


class Rewritten(NamedTuple):
    questions: Sequence[str]
    warning: ResponseWarning | None = None
    """Set if the model failed. The query then goes on without its help."""


class Rewriter(Protocol):
    async def resolve(self, question: str, history: Sequence[Turn], llm: BudgetedLlm) -> Rewritten:
        """One question: the follow-up as it stands alone."""

    async def split(self, question: str, most: int, llm: BudgetedLlm) -> Rewritten:
        """None for a simple question. The caller enforces `most`."""

    async def reword(self, question: str, titles: Sequence[str], llm: BudgetedLlm) -> Rewritten:
        """For a second search. `titles` hint at the collection's subject."""

    def may_have_parts(self, question: str) -> bool:
        """False if `split` needn't be asked."""

    def may_name_no_one(self, question: str) -> bool:
        """False if `names_no_one` needn't be asked."""

    async def names_no_one(self, text: str, llm: BudgetedLlm) -> bool:
        """As "Where was she born?" does. Any passage about a woman would seem to answer that."""


class Classifier(Protocol):
    def classify(
        self, search: HybridSearch, correction: Correction | None, may_hop: bool
    ) -> Classification:
        """Without `may_hop` it spares the path search, whose result nothing would use."""

    def relatedness(self, search: HybridSearch) -> float: ...

    def explain(self, route: str, search: HybridSearch) -> Explanation:
        """What speaks for the route that was chosen."""


class Reranker(Protocol):
    def rerank(
        self, search: HybridSearch, passages: Sequence[Passage], at_least: int = 0
    ) -> list[ScoredPassage]:
        """Best first, scored from 0 to 1. Past `at_least`, only those that are worth reading."""

    def relevance(self, search: HybridSearch, texts: Sequence[str]) -> list[float]:
        """A logit for each of the graph's paths, put in words. All 0 leaves their order."""


@dataclass(frozen=True)
class RouteRequest:
    search: HybridSearch
    top_k: int | None
    max_tokens: int
    """The most evidence that is wanted."""
    tokens_left: int
    """In the query's budget."""
    wants_summary: bool
    is_essential: bool
    """The request wants an answer or named this route, so planning is worth a call."""
    reranker: Reranker
    reranks: bool
    llm: BudgetedLlm
    """That of the `plan` role."""


Route = Callable[[RouteRequest], Awaitable[Evidence]]


class HopPlanner(Protocol):
    async def hop(
        self, request: AnswerRequest, search: HybridSearch, reranker: Reranker, llm: BudgetedLlm
    ) -> Evidence:
        """The evidence with one more step answered and followed, or with the hops that it had."""


class Answerer(Protocol):
    def fit(self, request: AnswerRequest, llm: BudgetedLlm) -> Evidence:
        """As much of the evidence as the window and the budget admit. Raises if that is none."""

    async def answer(
        self, request: AnswerRequest, llm: BudgetedLlm, on_text: TextSink | None
    ) -> Answer | NoAnswer: ...

    async def opening(self, request: AnswerRequest, llm: BudgetedLlm) -> str:
        """The first word or two of what `answer` would write."""

    async def weigh(
        self, request: AnswerRequest, options: Mapping[str, str], llm: BudgetedLlm
    ) -> dict[str, float]:
        """The probability of each of a decision's options, before any calibration."""


class Verifier(Protocol):
    async def asks_for_summary(self, question: str, llm: BudgetedLlm) -> bool:
        """Asked when the classifier thinks so. A summary's sources are checked less strictly."""

    async def answerability(
        self, request: AnswerRequest, parts: Sequence[str], llm: BudgetedLlm
    ) -> Answerability:
        """Before anything is written. `parts` are the separate things that the question asks."""

    async def check_claims(
        self,
        question: str,
        answer: str,
        sources: Mapping[int, SourceText],
        llm: BudgetedLlm,
        may_be_partial: bool = False,
    ) -> list[Claim]:
        """With `may_be_partial`, even a claim that passes is asked whether it admits a gap."""

    async def repeats(self, answer: str, earlier: Sequence[str], llm: BudgetedLlm) -> list[bool]:
        """Whether it says the same as each of the earlier answers."""


@dataclass(frozen=True)
class Stages:
    rewriter: Rewriter
    classifier: Classifier
    routes: Mapping[str, Route]
    reranker: Reranker
    no_reranker: Reranker
    """For a query that skips reranking."""
    hop_planner: HopPlanner
    answerer: Answerer
    verifier: Verifier


class Llms(NamedTuple):
    """The models that a query may call, by role."""

    answer: Llm
    long_context: Llm
    verify: Llm
    plan: Llm
    fallback: Llm | None = None
