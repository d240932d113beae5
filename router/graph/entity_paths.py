"""The shortest way from one entity to another, by facts and by sentences that name both."""

from collections.abc import Iterator

from pydantic import BaseModel

from core.records.facts import Fact
from core.records.passages import IN_HEADING, Passage
from core.records.validity import standing
from core.text.values import value_key
from router.graph.entities import Place, entity, place, quoted
from router.search.scope import Scope

_MOST_STEPS = 4
_WIDEST = 200
_HUB = 50  # passages. A way through a name that common says nothing


class Step(BaseModel):
    start: str
    end: str
    relation: str | None
    """Null where the two only share a sentence, or one is the subject of the other's passage."""
    is_reversed: bool = False
    """The fact's head is `end`."""
    source: Place


def shortest_path(scope: Scope, start: str, end: str) -> list[Step]:
    """Empty if there is none within the limits."""
    ways: dict[str, list[Step]] = {key: [] for key in _keys_of(scope, start)}
    goals = set(_keys_of(scope, end))
    frontier = list(ways)
    for _ in range(_MOST_STEPS):
        reached = {}
        for key, step in _steps_from(scope, frontier):
            if (other := value_key(step.end)) not in ways and other not in reached:
                reached[other] = [*ways[key], step]
        if found := sorted(goals & reached.keys()):
            return reached[found[0]]
        ways |= reached
        counts = scope.entity_counts(reached)
        frontier = [k for k in reached if k not in counts or counts[k].passages <= _HUB][:_WIDEST]
    return []


def _keys_of(scope: Scope, name: str) -> list[str]:
    found = entity(scope, name)
    return [found.id, *(alias.id for alias in found.aliases)]


def _steps_from(scope: Scope, keys: list[str]) -> Iterator[tuple[str, Step]]:
    """Facts first."""
    facts = standing(scope.facts_about(keys), scope.moment)
    facts = [fact for fact in facts if fact.magnitude is None and not fact.only_names]
    links = scope.links(keys, [])[: _WIDEST * 5]
    ids = [*(fact.passage_id for fact in facts), *(link.passage_id for link in links)]
    passages = {each.id: each for each in scope.passages(ids)}
    for fact in facts:
        yield from _along_fact(fact, keys, passages)
    for key, passage_id in links:
        if passage := passages.get(passage_id):
            yield from ((key, step) for step in _within_passage(passage, key))


def _along_fact(
    fact: Fact, keys: list[str], passages: dict[int, Passage]
) -> Iterator[tuple[str, Step]]:
    both_ways = (fact.head_key, fact.head, fact.tail), (fact.tail_key, fact.tail, fact.head)
    for key, start, end in both_ways:
        if key in keys and (source := quoted(fact, passages)):
            step = Step(
                start=start,
                end=end,
                relation=fact.relation,
                is_reversed=key == fact.tail_key,
                source=source,
            )
            yield key, step


def _within_passage(passage: Passage, key: str) -> Iterator[Step]:
    mentions, sentences = passage.analysis.mentions, passage.analysis.sentences
    for own in (mention for mention in mentions if mention.key == key):
        for other in mentions:
            if own.sentence == other.sentence or "subject" in (own.kind, other.kind):
                number = max(own.sentence, other.sentence)
                start, end = sentences[number][:2]
                text = passage.caption if number == IN_HEADING else passage.text[start:end]
                source = place(passage, text)
                yield Step(start=own.name, end=other.name, relation=None, source=source)
