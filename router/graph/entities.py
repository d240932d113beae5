"""Entities as the API shows them: their aliases, neighbours, facts and passages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from core.errors import NotFound
from core.records.facts import Fact
from core.records.passages import Passage
from core.records.validity import with_endings
from core.text.values import value_key
from router.search.scope import Scope

_MOST_SHOWN = 50
_ALIAS_STEPS = 3


class EntitySummary(BaseModel):
    id: str
    name: str
    passages: int


class Place(BaseModel):
    passage_id: str
    document_id: str
    text: str


class Alias(BaseModel):
    id: str
    name: str
    reason: Literal["config", "table", "model"]
    """`names.aliases`, a row that has both a name and an identifier, or an extracted fact."""
    source: Place | None = None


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
    aliases: list[Alias]
    neighbours: list[Neighbour]
    facts: list[StatedFact]
    sources: list[Place]


def list_entities(
    scope: Scope, search: str, limit: int, offset: int
) -> tuple[list[EntitySummary], int]:
    """The most mentioned first."""
    page, total = scope.entities(value_key(search), limit, offset)
    passages = scope.passages(example for *_, example in page)
    names = written_names(passages, scope.facts_in(passages))
    return [
        EntitySummary(id=key, name=names.get(key, key), passages=n) for key, n, _ in page
    ], total


def entity(scope: Scope, name: str) -> Entity:
    key = value_key(name)
    merged = aliases(scope, key)
    keys = {key, *merged}
    facts = with_endings(scope.facts_about(keys))
    linked = [link.passage_id for link in scope.links(keys, [])]
    if scope.graph_outage:
        raise scope.graph_outage
    ids = list(dict.fromkeys([*linked, *(fact.passage_id for fact in facts)]))
    if not ids:
        raise NotFound(f"There is no entity {name!r}. GET /entities?search=… finds one.")
    stated = [fact for fact in facts if not fact.only_names][: 4 * _MOST_SHOWN]
    extra = [fact.passage_id for fact in (*stated, *filter(None, merged.values()))]
    passages = {each.id: each for each in scope.passages([*ids[:_MOST_SHOWN], *extra])}
    shown = [passages[id_] for id_ in ids[:_MOST_SHOWN] if id_ in passages]
    names = written_names(passages.values(), facts)
    return Entity(
        id=key,
        name=names.get(key, name),
        passages=len(ids),
        aliases=[
            Alias(
                id=other,
                name=names.get(other, other),
                reason="config" if not fact else "model" if fact.is_extracted else "table",
                source=fact and quoted(fact, passages),
            )
            for other, fact in merged.items()
        ],
        neighbours=list(_neighbours(keys, shown, stated, names))[:_MOST_SHOWN],
        facts=[_stated(fact, passages) for fact in stated if fact.passage_id in passages],
        sources=[place(each, each.text) for each in shown],
    )


def aliases(scope: Scope, key: str) -> dict[str, Fact | None]:
    """Its other names, each with the fact that says so. The config can undo any."""
    found: dict[str, Fact | None] = {key: None}
    frontier = {key}
    for _ in range(_ALIAS_STEPS):
        steps: dict[str, Fact | None] = {
            o: None for k in frontier for o in scope.names.aliases_of(k)
        }
        saying = [fact for fact in scope.facts_about(frontier) if fact.is_alias]
        # An identifier that two tables give to different things identifies neither.
        rivals = scope.facts_about(fact.tail_key for fact in saying) if saying else []
        heads = Counter(
            tail for _, tail in {(f.head_key, f.tail_key) for f in rivals if f.is_alias}
        )
        for fact in (fact for fact in saying if heads[fact.tail_key] == 1):
            steps.setdefault(fact.tail_key if fact.head_key in frontier else fact.head_key, fact)
        frontier = {
            other
            for other in steps
            if other not in found and not any(scope.names.are_apart(other, k) for k in found)
        }
        found |= {other: steps[other] for other in sorted(frontier)}
        if not frontier:
            break
    return {other: fact for other, fact in found.items() if other != key}


def written_names(passages: Iterable[Passage], facts: Iterable[Fact]) -> dict[str, str]:
    names = {m.key: m.name for passage in passages for m in passage.analysis.mentions}
    return names | {k: n for f in facts for k, n in ((f.tail_key, f.tail), (f.head_key, f.head))}


def place(passage: Passage, text: str) -> Place:
    return Place(passage_id=f"{passage.id:016x}", document_id=passage.document_id, text=text)


def quoted(fact: Fact, passages: dict[int, Passage]) -> Place | None:
    passage = passages.get(fact.passage_id)
    return place(passage, passage.text[fact.start_offset : fact.end_offset]) if passage else None


def _neighbours(
    keys: set[str], passages: list[Passage], facts: list[Fact], names: dict[str, str]
) -> Iterator[Neighbour]:
    """Those that a fact ties to it come first."""
    shared = Counter(key for each in passages for key in {m.key for m in each.analysis.mentions})
    relations: dict[str, list[str]] = {}
    for fact in (fact for fact in facts if fact.magnitude is None):
        other = fact.tail_key if fact.head_key in keys else fact.head_key
        relations.setdefault(other, []).append(fact.relation)
    others = (relations.keys() | shared.keys()) - keys
    for key in sorted(others, key=lambda k: (k not in relations, -shared[k], k)):
        named = list(dict.fromkeys(relations.get(key, ())))
        yield Neighbour(id=key, name=names[key], passages=shared[key] or 1, relations=named)


def _stated(fact: Fact, passages: dict[int, Passage]) -> StatedFact:
    began, ended = (
        None if each is None else datetime.fromtimestamp(each, UTC)
        for each in (fact.valid_from, fact.valid_to)
    )
    return StatedFact.model_validate(
        fact._asdict()
        | {"head_type": fact.head_type, "tail_type": fact.tail_type or None}
        | {"valid_from": began, "valid_to": ended, "source": quoted(fact, passages)}
    )
