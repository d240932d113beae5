"""Entities as the API shows them: their aliases, neighbours, facts and passages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from pydantic import BaseModel

from core.errors import NotFound
from core.records.facts import Fact
from core.records.passages import Passage
from core.records.validity import with_endings
from router.graph.alignment import AliasReason
from router.graph.directory import PAGE, Directory, Node, NodeType
from router.search.scope import Scope

LINKS_TO, LINKED_FROM = "links to", "linked from"

_MOST_SHOWN = 50


class Place(BaseModel):
    passage_id: str
    document_id: str
    headings: list[str]
    text: str


class Alias(BaseModel):
    id: str
    name: str
    reason: AliasReason
    """`config` is `names.aliases`. `table`, `text` and `model` (an extracted fact) state it. The
    others say how it follows from the name."""
    source: Place | None = None
    """Where it is stated. Only an entity's own page gives this."""


class EntitySummary(BaseModel):
    id: str
    name: str
    type: NodeType | None
    """Null where the entity model gave none, as in a collection from before there were types."""
    passages: int
    aliases: list[Alias]


class StatedFact(BaseModel):
    head: str
    relation: str
    tail: str
    head_type: str | None
    tail_type: str | None
    valid_from: datetime | None
    valid_to: datetime | None
    source: Place
    """Its `text` is the quote."""


class Neighbour(EntitySummary):
    """`passages` are those that the two share."""

    relations: list[str]


class Entity(EntitySummary):
    namesakes: list[EntitySummary]
    """What a short name could stand for, where its documents don't say."""
    neighbours: list[Neighbour]
    facts: list[StatedFact]
    sources: list[Place]
    """A page's are its sections, in order."""


def list_entities(
    scope: Scope, search: str, limit: int, offset: int, type_: NodeType | None = None
) -> tuple[list[EntitySummary], int]:
    """The most mentioned first."""
    directory = scope.entities(Directory)
    ids = directory.listing(search, type_)
    return [summary(directory.node(id_)) for id_ in ids[offset : offset + limit]], len(ids)


def entity(scope: Scope, name: str) -> Entity:
    directory = scope.entities(Directory)
    node = find(directory, name)
    every = with_endings(facts_about([node], directory, scope))
    facts = [fact for fact in every if not fact.only_names][: 4 * _MOST_SHOWN]
    stating = {key: why.passage_id for key, (_, why) in node.aliases.items() if why.passage_id}
    ids = [*node.passages[:_MOST_SHOWN], *stating.values(), *(fact.passage_id for fact in facts)]
    passages = {each.id: each for each in scope.admitted(ids)}
    shown = [passages[id_] for id_ in node.passages[:_MOST_SHOWN] if id_ in passages]
    own = summary(node)
    for alias in own.aliases:
        if passage := passages.get(stating.get(alias.id, 0)):
            alias.source = place(passage, _line_with(alias.name, passage))
    return Entity(
        **dict(own),
        namesakes=[summary(directory.node(i)) for i in directory.namesakes(node.id)[:_MOST_SHOWN]],
        neighbours=_neighbours(node, shown, facts, directory),
        facts=[_stated(fact, passages) for fact in facts if fact.passage_id in passages],
        sources=[place(each, each.text) for each in shown],
    )


def find(directory: Directory, name: str) -> Node:
    if id_ := directory.find(name):
        return directory.node(id_)
    raise NotFound(f"There is no entity {name!r}. GET /entities?search=… finds one.")


def summary(node: Node) -> EntitySummary:
    aliases = [Alias(id=key, name=n, reason=why.reason) for key, (n, why) in node.aliases.items()]
    return EntitySummary(
        id=node.id, name=node.name, type=node.type, passages=len(node.passages), aliases=aliases
    )


def facts_about(nodes: Iterable[Node], directory: Directory, scope: Scope) -> list[Fact]:
    """Under any of their names, but not where such a name means someone else."""
    ids = {node.id: node.aliases for node in nodes if not node.id.startswith(PAGE)}
    keys = {key.lstrip("@#") for id_, aliases in ids.items() for key in (id_, *aliases)}
    return [f for f in scope.facts_about(keys) if not ids.keys().isdisjoint(ends(f, directory))]


def ends(fact: Fact, directory: Directory) -> tuple[str, str]:
    """The ids of its head and its tail."""
    return (
        directory.resolve(fact.document_id, fact.head_key, fact.head),
        directory.resolve(fact.document_id, fact.tail_key, fact.tail),
    )


def place(passage: Passage, text: str) -> Place:
    return Place(
        passage_id=passage.public_id,
        document_id=passage.document_id,
        headings=list(passage.headings),
        text=text,
    )


def quoted(fact: Fact, passages: Mapping[int, Passage]) -> Place | None:
    passage = passages.get(fact.passage_id)
    return place(passage, passage.text[fact.start_offset : fact.end_offset]) if passage else None


def _line_with(name: str, passage: Passage) -> str:
    lines = (passage.text[each.start : each.end] for each in passage.analysis.sentences)
    return next((line for line in lines if name in line), passage.text)


def _neighbours(
    node: Node, passages: list[Passage], facts: list[Fact], directory: Directory
) -> list[Neighbour]:
    """Those that a fact or a link ties to it come first."""
    shared = Counter(
        id_
        for passage in passages
        for id_ in {directory.page(passage.document_id)}
        | {id_ for id_, _ in directory.mentioned(passage) if id_ in directory.things}
    )
    relations = defaultdict[str, dict[str, None]](dict)
    for other, relation in _relations(node, facts, directory):
        relations[other][relation] = None
    others = (relations.keys() | shared.keys()) - {node.id}
    return [
        Neighbour(
            **dict(summary(directory.node(id_))) | {"passages": shared[id_] or 1},
            relations=list(relations.get(id_, ())),
        )
        for id_ in sorted(others, key=lambda i: (i not in relations, -shared[i], i))[:_MOST_SHOWN]
    ]


def _relations(node: Node, facts: list[Fact], directory: Directory) -> Iterator[tuple[str, str]]:
    for fact in facts:
        yield from (
            (id_, fact.relation) for id_ in ends(fact, directory) if id_ in directory.things
        )
    for edge in directory.links(node.id):
        source, target = directory.page(edge.source), directory.page(edge.target)
        is_outward = node.id in (source, PAGE + edge.source)
        yield (target, LINKS_TO) if is_outward else (source, LINKED_FROM)


def _stated(fact: Fact, passages: Mapping[int, Passage]) -> StatedFact:
    began, ended = (
        None if each is None else datetime.fromtimestamp(each, UTC)
        for each in (fact.valid_from, fact.valid_to)
    )
    return StatedFact.model_validate(
        fact._asdict()
        | {"head_type": fact.head_type, "tail_type": fact.tail_type or None}
        | {"valid_from": began, "valid_to": ended, "source": quoted(fact, passages)}
    )
