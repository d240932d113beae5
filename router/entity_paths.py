"""The shortest way from one entity to another, by facts and by sentences that name both."""

from collections.abc import Iterator

from pydantic import BaseModel

from core.passages import IN_HEADING
from core.text.values import value_key
from core.validity import standing
from router.entities import Place, aliases, entity, place, quoted
from router.scope import Scope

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
    first, last = (entity(scope, name).id for name in (start, end))
    goals = {last, *aliases(scope, last)}
    ways: dict[str, list[Step]] = {key: [] for key in (first, *aliases(scope, first))}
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


def _steps_from(scope: Scope, keys: list[str]) -> Iterator[tuple[str, Step]]:
    """Facts first."""
    facts = standing(scope.facts_about(keys), scope.moment)
    facts = [fact for fact in facts if fact.magnitude is None and not fact.only_names]
    links = scope.links(keys, [])[: _WIDEST * 5]
    ids = [*(fact.passage_id for fact in facts), *(link.passage_id for link in links)]
    passages = {each.id: each for each in scope.passages(ids)}
    for fact in facts:
        for key, a, b in (
            (fact.head_key, fact.head, fact.tail),
            (fact.tail_key, fact.tail, fact.head),
        ):
            if key in keys and (source := quoted(fact, passages)):
                is_reversed = key == fact.tail_key
                yield (
                    key,
                    Step(
                        start=a,
                        end=b,
                        relation=fact.relation,
                        is_reversed=is_reversed,
                        source=source,
                    ),
                )
    for key, passage in ((key, passages[id_]) for key, id_ in links if id_ in passages):
        analysis = passage.analysis
        for own in (mention for mention in analysis.mentions if mention.key == key):
            for other in analysis.mentions:
                if own.sentence == other.sentence or "subject" in (own.kind, other.kind):
                    number = max(own.sentence, other.sentence)
                    span = analysis.sentences[number][:2]
                    text = passage.caption if number == IN_HEADING else passage.text[slice(*span)]
                    yield (
                        key,
                        Step(
                            start=own.name,
                            end=other.name,
                            relation=None,
                            source=place(passage, text),
                        ),
                    )
