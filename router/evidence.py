"""What every route is asked, and what every route returns."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from core.text.terms import estimate_tokens
from router.matching import Match
from router.paths.search import Path, PathSearch
from router.response import Notice, Source, SourcePath


@dataclass(frozen=True)
class Retrieval:
    search: PathSearch
    top_k: int | None
    max_tokens: int
    wants_summary: bool


class Found(NamedTuple):
    match: Match
    score: float


@dataclass(frozen=True)
class Evidence:
    found: tuple[Found, ...]
    """In the order of the response's sources."""
    paths: tuple[Path, ...] = ()
    warnings: tuple[Notice, ...] = ()
    ends: tuple[str, ...] = ()
    """The two names that the paths connect, if the question asked for that."""
    abridged: frozenset[Match] = frozenset()
    """Less likely passages, of which a model needs to read only the sentences that matter."""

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
        )

    def cut_to(self, count: int, limit: str) -> Self:
        if count >= len(self.found):
            return self
        message = f"Kept the best {count} of {len(self.found)} passages, to fit {limit}."
        return self.best(count).warn("evidence_cut", message)

    def within(self, max_tokens: int, limit: str) -> Self:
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
                passage_id=f"{match.passage.id:016x}",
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
        return [
            SourcePath(
                sources=[self.numbers[match] for match in path.matches],
                via=[hop.via for hop in path.hops if hop.via],
            )
            for path in self.paths
        ]
