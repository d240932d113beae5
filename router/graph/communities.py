"""A community's summary, made of the passages that the caller may see, and of no others."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel

from core.records.passages import Passage
from core.stores.communities import SeenCommunity
from core.text.citations import cited_numbers, disarm, marks, without_marks
from core.text.names import longest_keys
from router.graph.entities import Place, place
from router.search.scope import Scope
from router.search.sentences import is_table_header, wording

PASSAGES_READ = 5

_NAMES, _SENTENCES = 4, 2
_LONGEST_SENTENCE = 240
_FULL_SENTENCE = 8  # terms


class Digest(NamedTuple):
    label: str
    claims: list[tuple[str, list[Passage]]]
    is_written: bool


class CommunitySummary(BaseModel):
    id: str
    level: int
    parent: str | None
    label: str
    passages: int
    summary: str
    """`[n]` cites the nth of `sources`."""
    is_written: bool
    """By a model. Otherwise it is quoted sentences."""
    sources: list[Place]


def list_communities(
    scope: Scope, level: int, limit: int, offset: int
) -> tuple[list[CommunitySummary], int]:
    every, found = scope.communities(level, PASSAGES_READ), []
    page = every[offset : offset + limit]
    seen = passages_behind(page, scope)
    for community in page:
        if digest := summarise(community, seen):
            cited = {each.id: each for _, basis in digest.claims for each in basis}
            numbers = {id_: number for number, id_ in enumerate(cited, 1)}
            said = (
                f"{disarm(text)} {marks(numbers[p.id] for p in basis)}"
                for text, basis in digest.claims
            )
            found.append(
                CommunitySummary(
                    id=community.id,
                    level=community.level,
                    parent=community.parent,
                    label=digest.label,
                    passages=community.size,
                    summary=" ".join(said),
                    is_written=digest.is_written,
                    sources=[place(each, each.text) for each in cited.values()],
                )
            )
    return found, len(every)


def passages_behind(communities: Iterable[SeenCommunity], scope: Scope) -> dict[int, Passage]:
    """Those that the caller may see, in one read."""
    ids = (id_ for each in communities for id_ in (*each.passages, *(each.written_from or ())))
    return {passage.id: passage for passage in scope.admitted(ids)}


def summarise(community: SeenCommunity, seen: Mapping[int, Passage]) -> Digest | None:
    """A model's summary stands only while everything that it was written from is seen."""
    basis = community.written_from or []
    if not (best := [seen[id_] for id_ in community.passages if id_ in seen]):
        return None
    worth = {key: 1 / (rank + 2) for rank, key in enumerate(community.entities)}
    if community.summary and all(id_ in seen for id_ in basis):
        numbers = (n for n in cited_numbers(community.summary) if 1 <= n <= len(basis))
        cited = [seen[basis[n - 1]] for n in numbers] or best[:_SENTENCES]
        return Digest(_label(best, worth), [(without_marks(community.summary), cited)], True)
    claims = [(_best_sentence(each, worth), [each]) for each in best[:_SENTENCES]]
    return Digest(_label(best, worth), claims, False)


def shortened(sentence: str) -> str:
    return f"{sentence[:_LONGEST_SENTENCE]}…" if len(sentence) > _LONGEST_SENTENCE else sentence


def _label(passages: list[Passage], worth: dict[str, float]) -> str:
    """The subject that they share, if they do, and then the community's most telling names."""
    mentions = [mention for passage in passages for mention in passage.analysis.mentions]
    written = {mention.key: mention.name for mention in reversed(mentions)}
    subjects = Counter(mention.key for mention in mentions if mention.kind == "subject")
    shared = [key for key, count in subjects.most_common(2) if count > 1 or len(subjects) == 1]
    keys = [key for key in dict.fromkeys([*shared, *worth]) if key in written]
    whole = longest_keys(keys[: 2 * _NAMES])
    names = [written[key] for key in keys if key in whole or key in shared][:_NAMES]
    return re.sub(r"\s+", " ", ", ".join(names) or passages[0].caption or passages[0].document_id)


def _best_sentence(passage: Passage, worth: dict[str, float]) -> str:
    sentences = passage.analysis.sentences

    def telling(number: int) -> float:
        named = sorted({m.key for m in passage.analysis.mentions if m.sentence == number})
        weight = 0.1 + 0.2 * (number == 0) + sum(worth.get(key, 0) for key in named)
        fullness = min(len(sentences[number].terms) / _FULL_SENTENCE, 1)
        return 0 if is_table_header(passage, sentences[number]) else fullness * weight

    return shortened(wording(passage, sentences[max(range(len(sentences)), key=telling)]))
