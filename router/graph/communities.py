"""A community's summary, made of the passages that the caller may see, and of no others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic import BaseModel

from core.errors import NotFound
from core.records.passages import Passage
from core.stores.communities import SeenCommunity
from core.stores.entities import Caption
from core.text.citations import cited_numbers, disarm, marks, without_marks
from router.graph.community_labels import label
from router.graph.directory import Directory
from router.graph.entities import EntitySummary, Place, place, summary
from router.search.scope import Scope
from router.search.sentences import is_table_header, wording

PASSAGES_READ = 5

_PASSAGES_LABELLED = 100
_MOST_SHOWN = 100
_SENTENCES = 2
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


class CommunityDocument(BaseModel):
    id: str
    title: str
    passages: int
    """Those that are in the community."""


class Community(CommunitySummary):
    children: list[CommunitySummary]
    documents: list[CommunityDocument]
    entities: list[EntitySummary]
    """The most mentioned, each with its count of passages in the community."""


def list_communities(
    scope: Scope, level: int, limit: int, offset: int
) -> tuple[list[CommunitySummary], int]:
    every = scope.communities(level, PASSAGES_READ)
    return _summaries([each.id for each in every[offset : offset + limit]], scope), len(every)


def community(scope: Scope, id_: str) -> Community:
    family = scope.communities_by_id([id_], scope.size, with_children=True)
    own = next((each for each in family if each.id == id_), None)
    children = [each.id for each in family if each.id != id_]
    found = _summaries([id_, *children], scope) if own else []
    if not own or not found or found[0].id != id_:
        raise NotFound(
            f"There is no community {id_!r}. Ids change with the documents, and "
            "GET /communities lists the current ones."
        )
    directory, members = scope.entities(Directory), set(own.passages)
    captions = scope.captions(own.passages).values()
    documents = Counter((each.document_id, each.title) for each in captions)
    named = defaultdict[str, set[int]](set)
    for document_id in directory.documents.keys() & {each.document_id for each in captions}:
        for key, _, _, probability, passages in directory.documents[document_id].sightings:
            if (
                probability
                and (thing := directory.resolve(document_id, key, "")) in directory.things
            ):
                named[thing].update(members.intersection(passages))
    things = sorted(filter(named.get, named), key=lambda thing: (-len(named[thing]), thing))
    return Community(
        **dict(found[0]),
        children=found[1:],
        documents=[
            CommunityDocument(id=key[0], title=key[1], passages=documents[key])
            for key in sorted(documents, key=lambda key: (-documents[key], key))[:_MOST_SHOWN]
        ],
        entities=[
            summary(directory.node(thing)).model_copy(update={"passages": len(named[thing])})
            for thing in things[:_MOST_SHOWN]
        ],
    )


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
    captions = [Caption(each.document_id, each.title, list(each.headings)) for each in best]
    name = label(captions, best, community.entities)
    if community.summary and all(id_ in seen for id_ in basis):
        numbers = (n for n in cited_numbers(community.summary) if 1 <= n <= len(basis))
        cited = [seen[basis[n - 1]] for n in numbers] or best[:_SENTENCES]
        return Digest(name, [(without_marks(community.summary), cited)], True)
    claims = [(_best_sentence(each, worth), [each]) for each in best[:_SENTENCES]]
    return Digest(name, claims, False)


def shortened(sentence: str) -> str:
    return f"{sentence[:_LONGEST_SENTENCE]}…" if len(sentence) > _LONGEST_SENTENCE else sentence


def _summaries(ids: list[str], scope: Scope) -> list[CommunitySummary]:
    """Their ancestors are read too, since a label must differ from those above it."""
    known: dict[str, SeenCommunity] = {}
    wanted = set(ids)
    while wanted:
        known |= {each.id: each for each in scope.communities_by_id(wanted, _PASSAGES_LABELLED)}
        wanted = {known[id_].parent or "" for id_ in wanted & known.keys()} - {"", *known}
    captions = scope.captions(id_ for each in known.values() for id_ in each.passages)
    short = {
        id_: each._replace(passages=each.passages[:PASSAGES_READ]) for id_, each in known.items()
    }
    seen, found = passages_behind(short.values(), scope), {}
    lines: dict[str | None, list[str]] = {}
    for each in sorted(known.values(), key=lambda each: each.level):
        if digest := summarise(short[each.id], seen):
            own = [captions[id_] for id_ in each.passages if id_ in captions]
            best = [seen[id_] for id_ in short[each.id].passages if id_ in seen]
            above = lines.get(each.parent, [])
            lines[each.id] = [*above, text := label(own, best, each.entities, above)]
            found[each.id] = _summary(each, digest._replace(label=text))
    return [found[id_] for id_ in ids if id_ in found]


def _summary(community: SeenCommunity, digest: Digest) -> CommunitySummary:
    cited = {each.id: each for _, basis in digest.claims for each in basis}
    numbers = {id_: number for number, id_ in enumerate(cited, 1)}
    said = (
        f"{disarm(text)} {marks(numbers[p.id] for p in basis)}" for text, basis in digest.claims
    )
    return CommunitySummary(
        id=community.id,
        level=community.level,
        parent=community.parent,
        label=digest.label,
        passages=community.size,
        summary=" ".join(said),
        is_written=digest.is_written,
        sources=[place(each, each.text) for each in cited.values()],
    )


def _best_sentence(passage: Passage, worth: dict[str, float]) -> str:
    sentences = passage.analysis.sentences

    def telling(number: int) -> float:
        named = sorted({m.key for m in passage.analysis.mentions if m.sentence == number})
        weight = 0.1 + 0.2 * (number == 0) + sum(worth.get(key, 0) for key in named)
        fullness = min(len(sentences[number].terms) / _FULL_SENTENCE, 1)
        return 0 if is_table_header(passage, sentences[number]) else fullness * weight

    return shortened(wording(passage, sentences[max(range(len(sentences)), key=telling)]))
