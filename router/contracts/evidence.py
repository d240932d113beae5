"""What every route returns, and what an answer is written from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, zip_longest
from typing import NamedTuple, Self

from core.records.passages import Passage
from core.text.citations import disarm, marks
from core.text.paths import heading_of
from core.text.plain import plain
from core.text.terms import estimate_tokens
from router.contracts.response import Computation, ResponseWarning


class ScoredPassage(NamedTuple):
    passage: Passage
    score: float


class ChainRelation(NamedTuple):
    head: str
    relation: str
    tail: str
    passage: Passage


class Chain(NamedTuple):
    """Passages that answer a question together, in the order that one leads to the next."""

    passages: tuple[Passage, ...]
    via: tuple[str, ...]
    """The names that link them."""
    relations: tuple[ChainRelation, ...] = ()
    probability: float = 0
    rows: tuple[tuple[Passage, str], ...] = ()
    """Where it goes through a table, just the rows that it takes, in words."""


class Hop(NamedTuple):
    """One search on the way to an answer, for a step of the question or for a part of it."""

    query: str
    passages: tuple[Passage, ...] = ()
    answer: str | None = None
    """The name that drives the next step."""
    statement: str = ""
    """The words of its passage that give that name."""


class TableResult(NamedTuple):
    computation: Computation
    answer: str | None = None
    """None once a reviewer has had it, since it is then the flow's draft."""
    document_ids: frozenset[str] = frozenset()
    """Those of all the rows, whether or not they are listed."""
    support: float = 0
    """Code did the arithmetic, so the only doubt is how the question was read."""


class Theme(NamedTuple):
    """A community, in a few words."""

    label: str
    size: int
    claims: tuple[tuple[str, tuple[Passage, ...]], ...]
    """Sentences, each with the passages that it rests on."""

    @property
    def passages(self) -> list[Passage]:
        return list(dict.fromkeys(each for _, basis in self.claims for each in basis))

    def worded(self, numbers: Mapping[Passage, int]) -> str:
        said = (
            f"{disarm(text)} {marks(map(numbers.__getitem__, basis))}"
            for text, basis in self.claims
        )
        size = f"{self.size:,} passage{'s' * (self.size > 1)}"
        return f"{disarm(self.label)} ({size}): {' '.join(said)}"

    def resting_on(self, kept: Collection[Passage]) -> "Theme":
        claims = ((text, tuple(p for p in basis if p in kept)) for text, basis in self.claims)
        return self._replace(claims=tuple(claim for claim in claims if claim[1]))


class Summaries(NamedTuple):
    themes: tuple[Theme, ...]
    document_ids: frozenset[str]
    """All that they were made from, whether or not they are listed."""


class Conclusion(NamedTuple):
    """All that a worker hands back of its context."""

    question: str
    text: str
    """With citation marks."""
    support: float

    @property
    def worded(self) -> str:
        return f"{disarm(self.question)} {self.text}"


class SubAnswers(NamedTuple):
    conclusions: tuple[Conclusion, ...]


@dataclass(frozen=True)
class Evidence:
    passages: tuple[ScoredPassage, ...] = ()
    """In the order of the response's sources."""
    chains: tuple[Chain, ...] = ()
    content: TableResult | Summaries | SubAnswers | None = None
    """What is answered from in the place of the passages, which it cites."""
    connects: tuple[str, ...] = ()
    """The two names that the chains connect, if the question asked for that."""
    warnings: tuple[ResponseWarning, ...] = ()
    hops: tuple[Hop, ...] = ()
    is_one_chain: bool = False
    """Its only chain is read alone, and of a table only that chain's rows."""
    consulted: frozenset[str] = frozenset()
    """Other documents, whose words may be in the warnings."""

    @property
    def is_reasoned(self) -> bool:
        """Its hops are a chain of steps, and not the parts of a question."""
        return any(hop.answer for hop in self.hops)

    @property
    def themes(self) -> tuple[Theme, ...]:
        return self.content.themes if isinstance(self.content, Summaries) else ()

    @property
    def conclusions(self) -> tuple[Conclusion, ...]:
        return self.content.conclusions if isinstance(self.content, SubAnswers) else ()

    @property
    def table(self) -> TableResult | None:
        return self.content if isinstance(self.content, TableResult) else None

    @property
    def computed_answer(self) -> str | None:
        return self.table.answer if self.table else None

    @cached_property
    def numbers(self) -> dict[Passage, int]:
        return {passage: number for number, (passage, _) in enumerate(self.passages, start=1)}

    @cached_property
    def ranked(self) -> list[Passage]:
        """Best first."""
        return [item.passage for item in sorted(self.passages, key=lambda item: -item.score)]

    def best(self, count: int) -> Self:
        """The `count` best passages, still in their order."""
        kept, content = set(self.ranked[:count]), self.content
        if isinstance(content, Summaries):
            themes = (theme.resting_on(kept) for theme in content.themes)
            content = content._replace(themes=tuple(theme for theme in themes if theme.claims))
        return replace(
            self,
            passages=tuple(item for item in self.passages if item.passage in kept),
            chains=tuple(each for each in self.chains if kept.issuperset(each.passages)),
            content=content,
        )

    def followed_by(self, other: "Evidence") -> Self:
        """With the other's passages after its own first two, in turn with the rest."""
        in_turn = chain(*zip_longest(other.ranked, self.ranked[2:]))
        merged = dict.fromkeys(filter(None, [*self.ranked[:2], *in_turn]))
        scores = sorted((score for _, score in (*self.passages, *other.passages)), reverse=True)
        return replace(self, passages=tuple(map(ScoredPassage, merged, scores)))

    def cut_to(self, count: int, limit: str) -> Self:
        if count >= len(self.passages):
            return self
        message = f"Kept the best {count} of {len(self.passages)} passages, to fit {limit}."
        return self.best(count).warn("evidence_cut", message)

    def within(self, max_tokens: int, limit: str) -> Self:
        if self.content:  # its route has kept to the limit
            return self
        count = 0
        for passage in self.ranked:
            max_tokens -= estimate_tokens(passage.text)
            count += max_tokens >= 0
        return self.cut_to(count, limit)

    def warn(self, code: str, message: str) -> Self:
        return replace(self, warnings=(*self.warnings, ResponseWarning(code=code, message=message)))


def source_text(passage: Passage) -> str:
    """As a model reads it. Its own bracketed numbers are disarmed, so it can't pass for another."""
    return f"{disarm(heading_of(passage))}\n{source_body(passage)}"


def source_body(passage: Passage) -> str:
    return _as_read(passage.standalone_text)


@lru_cache(maxsize=2048)  # fitting, writing and checking an answer each ask several times
def _as_read(text: str) -> str:
    return disarm(plain(text))
