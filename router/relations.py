"""Facts as typed edges: they name a path's relations, and lead where a relation is asked for."""

from collections.abc import Iterator
from dataclasses import replace

from core.facts import Fact
from core.text.terms import phrase
from core.validity import standing
from router.evidence import Evidence, Found
from router.matching import Match, name_terms
from router.paths.search import Path
from router.probe import Probe

_LONGEST_CHAIN = 3
_BEAM = 20
_MOST_CHAINS = 2


def with_relations(evidence: Evidence, probe: Probe) -> Evidence:
    if not probe.scope.has_facts:
        return evidence
    passages = dict.fromkeys(match.passage for path in evidence.paths for match in path.matches)
    facts = [fact for fact in probe.scope.facts_in(passages) if not fact.only_names]
    named = {path: tuple(_along(path, facts, probe)) for path in evidence.paths}
    evidence = replace(evidence, relations=named)
    chains = _chains(probe) if probe.scope.has_extracted_facts and not evidence.ends else []
    found = list(evidence.found)
    for chain in reversed(chains):
        for match in probe.match(fact.passage_id for fact in chain):
            if match not in [item.match for item in found[: len(chain) + 1]]:
                found = [item for item in found if item.match is not match]
                found.insert(1, Found(match, found[0].score if found else 1))
    return replace(evidence, found=tuple(found), chains=tuple(chains))


def _along(path: Path, facts: list[Fact], probe: Probe) -> Iterator[Fact]:
    """At each end of each hop, the fact that holds its name and best fits the question."""
    question = probe.question

    def best(match: Match, via: str) -> Fact | None:
        holding = (
            fact
            for fact in facts
            if fact.passage_id == match.passage.id
            and any(phrase(via) in phrase(end) for end in (fact.head, fact.tail))
        )
        words = {f: name_terms(f"{f.head} {f.relation} {f.tail}") for f in holding}
        return max(words, key=lambda f: question.share(question.mask(words[f])), default=None)

    ends = (best(m, hop.via) for hop in path.hops if hop.via for m in (hop.source, hop.target))
    yield from dict.fromkeys(filter(None, ends))


def _chains(probe: Probe) -> list[tuple[Fact, ...]]:
    """From a name in the question, along facts whose relations each add a word of it."""
    question, scope = probe.question, probe.scope
    beam: list[tuple[str, int, tuple[Fact, ...]]] = [(key, 0, ()) for key in question.named]
    finished = []
    for _ in range(_LONGEST_CHAIN):
        facts = standing(scope.facts_about(key for key, *_ in beam), scope.moment) if beam else []
        onward = []
        for key, covered, chain in beam:
            for fact in (
                f for f in facts if f.is_extracted and not f.only_names and f not in chain
            ):
                gain = question.mask(name_terms(fact.relation)) & ~covered
                if key in (fact.head_key, fact.tail_key) and (gain or fact.is_alias):
                    other = fact.tail_key if key == fact.head_key else fact.head_key
                    onward.append((other, covered | gain, (*chain, fact)))
        beam = sorted(onward, key=lambda step: -question.share(step[1]))[:_BEAM]
        finished += [step for step in beam if len(step[2]) > 1 and not step[2][-1].is_alias]
    finished.sort(key=lambda step: -question.share(step[1]))
    return [chain for _, covered, chain in finished[:_MOST_CHAINS] if covered == finished[0][1]]
