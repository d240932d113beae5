"""The shortest way from one entity to another: by facts, sentences, pages and links."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

from pydantic import BaseModel

from core.records.passages import IN_HEADING, Passage
from core.records.validity import standing
from router.graph.alignment import key_of
from router.graph.directory import Directory, Node
from router.graph.entities import LINKS_TO, Alias, Place, ends, facts_about, find, place, summary
from router.search.scope import Scope

_MOST_STEPS = 4
_WIDEST = 200
_HUB = 50  # passages. A way through a name that common says nothing


class Step(BaseModel):
    start: str
    end: str
    end_id: str
    relation: str | None
    """A fact's, or `links to`. Null where the two share a sentence, or one is the other's page."""
    is_reversed: bool = False
    """The fact's head, or the page that has the link, is `end`."""
    source: Place
    aliases: list[Alias]
    """The other names by which the source calls the two."""


class _Edge(NamedTuple):
    start: str
    end: str
    passage: Passage
    text: str
    written: tuple[str, ...] = ()
    relation: str | None = None
    is_reversed: bool = False


def shortest_path(scope: Scope, start: str, end: str) -> list[Step]:
    """Empty if there is none within the limits."""
    directory = scope.entities(Directory)
    frontier, goal = [find(directory, start)], find(directory, end).id
    ways: dict[str, list[_Edge]] = {frontier[0].id: []}
    for _ in range(_MOST_STEPS):
        reached, starts = {}, {node.id for node in frontier}
        for edge in _edges(frontier, directory, scope):
            is_node = edge.end == goal or edge.end in directory
            if edge.start in starts and is_node and edge.end not in ways:
                ways[edge.end] = reached[edge.end] = [*ways[edge.start], edge]
        if goal in reached:
            return [_step(edge, directory) for edge in reached[goal]]
        narrow = (id_ for id_ in reached if directory.things.get(id_, 0) <= _HUB)
        frontier = [directory.node(id_) for id_ in [*narrow][:_WIDEST]]
    return []


def _edges(nodes: list[Node], directory: Directory, scope: Scope) -> Iterator[_Edge]:
    """Facts first, and then links."""
    facts = standing(facts_about(nodes, directory, scope), scope.moment)
    facts = [fact for fact in facts if fact.magnitude is None and not fact.only_names]
    links = [link for node in nodes for link in directory.links(node.id)][: _WIDEST * 5]
    own = [id_ for node in nodes for id_ in node.passages[:_WIDEST]][: _WIDEST * 5]
    ids = [*(each.passage_id for each in facts), *(each.passage_id for each in links), *own]
    passages = {each.id: each for each in scope.admitted(ids)}
    for fact in facts:
        if passage := passages.get(fact.passage_id):
            quote, written = (
                passage.text[fact.start_offset : fact.end_offset],
                (fact.head, fact.tail),
            )
            yield from _both_ways(
                _Edge(*ends(fact, directory), passage, quote, written, fact.relation)
            )
    for link in links:
        if passage := passages.get(link.passage_id):
            pages = directory.page(link.source), directory.page(link.target)
            yield from _both_ways(_Edge(*pages, passage, passage.text, (), LINKS_TO))
    for id_ in dict.fromkeys(own):
        yield from _within(passages[id_], directory) if id_ in passages else ()


def _both_ways(edge: _Edge) -> tuple[_Edge, _Edge]:
    return edge, edge._replace(start=edge.end, end=edge.start, is_reversed=bool(edge.relation))


def _within(passage: Passage, directory: Directory) -> Iterator[_Edge]:
    """A page is tied to what any of its sections names, and so ties those sections together."""
    mentioned, page = [*directory.mentioned(passage)], directory.page(passage.document_id)
    for (one, own), (other, theirs) in permutations(mentioned, 2):
        if own.sentence == theirs.sentence or "subject" in (own.kind, theirs.kind):
            text = _sentence(passage, max(own.sentence, theirs.sentence))
            yield _Edge(one, other, passage, text, (own.name, theirs.name))
    for id_, mention in mentioned:
        text = _sentence(passage, mention.sentence)
        yield from _both_ways(_Edge(page, id_, passage, text, (mention.name,)))


def _sentence(passage: Passage, number: int) -> str:
    start, end = passage.analysis.sentences[number][:2]
    return passage.caption if number == IN_HEADING else passage.text[start:end]


def _step(edge: _Edge, directory: Directory) -> Step:
    start, end = (summary(directory.node(id_)) for id_ in (edge.start, edge.end))
    written = set(map(key_of, edge.written))
    return Step(
        start=start.name,
        end=end.name,
        end_id=end.id,
        relation=edge.relation,
        is_reversed=edge.is_reversed,
        source=place(edge.passage, edge.text),
        aliases=[alias for alias in (*start.aliases, *end.aliases) if alias.id in written],
    )
