"""What every route is asked, and what every route returns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from core.facts import Fact
from core.text.citations import disarm, marks
from core.text.terms import estimate_tokens
from router.facts.tabling import Tabling
from router.matching import Match
from router.paths.search import Path, PathSearch
from router.probe import Probe
from router.response import Computation, Notice, Relation, Source, SourcePath


@dataclass(frozen=True)
class Retrieval:
    search: PathSearch
    top_k: int | None
    max_tokens: int
    wants_summary: bool
    tabling: Tabling
    rerank: Callable[[Probe, Sequence[Match], int], list["Found"]]


class Found(NamedTuple):
    match: Match
    score: float


class Theme(NamedTuple):
    """A community, in a few words."""

    label: str
    size: int
    claims: tuple[tuple[str, tuple[Match, ...]], ...]
    """Sentences, each with the passages that it rests on."""

    @property
    def matches(self) -> list[Match]:
        return list(dict.fromkeys(match for _, matches in self.claims for match in matches))

    def worded(self, numbers: Mapping[Match, int]) -> str:
        said = (
            f"{disarm(text)} {marks(map(numbers.__getitem__, basis))}"
            for text, basis in self.claims
        )
        return (
            f"{disarm(self.label)} ({self.size:,} passage{'s' * (self.size > 1)}): {' '.join(said)}"
        )

    def resting_on(self, kept: Collection[Match]) -> "Theme":
        claims = ((text, tuple(m for m in basis if m in kept)) for text, basis in self.claims)
        return self._replace(claims=tuple(claim for claim in claims if claim[1]))


class Conclusion(NamedTuple):
    """All that a worker hands back of its context."""

    question: str
    text: str
    """With citation marks."""
    support: float

    @property
    def worded(self) -> str:
        return f"{disarm(self.question)} {self.text}"


@dataclass(frozen=True)
class Evidence:
    found: tuple[Found, ...]
    """In the order of the response's sources."""
    paths: tuple[Path, ...] = ()
    warnings: tuple[Notice, ...] = ()
    ends: tuple[str, ...] = ()
    """The two names that the paths connect, if the question asked for that."""
    relations: Mapping[Path, tuple[Fact, ...]] = field(default_factory=dict)
    chains: tuple[tuple[Fact, ...], ...] = ()
    """Paths that are made of facts alone."""
    recorded_paths: tuple[SourcePath, ...] = ()
    """Of a run that was resumed, which has no search to take them from."""
    themes: tuple[Theme, ...] = ()
    """If there are any, they are read in place of the passages."""
    conclusions: tuple[Conclusion, ...] = ()
    """So are these."""
    computation: Computation | None = None
    computed: str | None = None
    """The answer, which then needs no model."""
    behind: frozenset[str] = frozenset()
    """The documents that it, the themes or the warnings were made from, listed or not."""

    @property
    def document_ids(self) -> set[str]:
        return {item.match.passage.document_id for item in self.found}

    @cached_property
    def numbers(self) -> dict[Match, int]:
        return {item.match: number for number, item in enumerate(self.found, start=1)}

    @cached_property
    def ranked(self) -> list[Match]:
        """Best first."""
        return [item.match for item in sorted(self.found, key=lambda item: -item.score)]

    @cached_property
    def in_path_order(self) -> dict[Match, int]:
        """The same numbers: the best path's passages from its start, then the rest."""
        chain = self.paths[0].matches if self.paths else ()
        return {match: self.numbers[match] for match in (*chain, *self.numbers)}

    def best(self, count: int) -> Self:
        """The `count` best passages, still in their order."""
        kept = set(self.ranked[:count])
        return replace(
            self,
            found=tuple(item for item in self.found if item.match in kept),
            paths=tuple(path for path in self.paths if kept.issuperset(path.matches)),
            themes=tuple(t for each in self.themes if (t := each.resting_on(kept)).claims),
        )

    def cut_to(self, count: int, limit: str) -> Self:
        if count >= len(self.found):
            return self
        message = f"Kept the best {count} of {len(self.found)} passages, to fit {limit}."
        return self.best(count).warn("evidence_cut", message)

    def within(self, max_tokens: int, limit: str) -> Self:
        if self.themes or self.computed:  # their routes have kept to the limit
            return self
        count = 0
        for match in self.ranked:
            max_tokens -= estimate_tokens(match.passage.text)
            count += max_tokens >= 0
        return self.cut_to(count, limit)

    def warn(self, code: str, message: str) -> Self:
        return replace(self, warnings=(*self.warnings, Notice(code=code, message=message)))

    def sources(self, cited: Collection[int] = ()) -> list[Source]:
        return [
            Source(
                number=number,
                passage_id=match.passage.public_id,
                document_id=match.passage.document_id,
                title=match.passage.title,
                headings=list(match.passage.headings),
                page=match.passage.analysis.page,
                start=match.passage.start,
                end=match.passage.end,
                text=match.passage.text,
                metadata=match.passage.metadata,
                score=round(score, 4),
                cited=number in cited,
            )
            for number, (match, score) in enumerate(self.found, start=1)
        ]

    def source_paths(self) -> list[SourcePath]:
        by_id = {match.passage.id: number for match, number in self.numbers.items()}

        def named(facts: Iterable[Fact]) -> list[Relation]:
            return [
                Relation(head=f.head, relation=f.relation, tail=f.tail, source=by_id[f.passage_id])
                for f in facts
            ]

        searched = [
            SourcePath(
                sources=[self.numbers[match] for match in path.matches],
                via=[hop.via for hop in path.hops if hop.via],
                relations=named(self.relations.get(path, ())),
            )
            for path in self.paths
        ]
        chained = [
            SourcePath(
                sources=list(dict.fromkeys(by_id[fact.passage_id] for fact in chain)),
                via=[
                    a.tail if a.tail_key in (b.head_key, b.tail_key) else a.head
                    for a, b in pairwise(chain)
                ],
                relations=named(chain),
            )
            for chain in self.chains
            if all(fact.passage_id in by_id for fact in chain)
        ]
        others = (p for p in searched if p.sources not in [c.sources for c in chained])
        return [*self.recorded_paths, *chained, *others]
