"""When a fact held. A newer one closes it as it is read, so the order of arrival can't matter."""

from collections import defaultdict
from collections.abc import Sequence

from core.records.facts import Fact


def with_endings(facts: Sequence[Fact]) -> list[Fact]:
    """Each single-valued fact ends where a later one with another tail begins."""
    rivals = defaultdict(list)
    for fact in facts:
        if fact.is_single and fact.valid_from is not None:
            rivals[fact.head_key, fact.relation_key].append((fact.valid_from, fact.tail_key))

    def ended(fact: Fact) -> Fact:
        if not fact.is_single or (began := fact.valid_from) is None:
            return fact
        others = rivals[fact.head_key, fact.relation_key]
        ends = [start for start, tail in others if start > began and tail != fact.tail_key]
        stated = [] if fact.valid_to is None else [fact.valid_to]
        return fact._replace(valid_to=min([*ends, *stated], default=None))

    return list(map(ended, facts))


def standing(facts: Sequence[Fact], moment: float) -> list[Fact]:
    return [
        fact
        for fact in with_endings(facts)
        if (fact.valid_from is None or fact.valid_from <= moment)
        and (fact.valid_to is None or fact.valid_to > moment)
    ]
