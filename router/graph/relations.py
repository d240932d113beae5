"""Facts as typed edges: they name a path's relations, and lead where a relation is asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from core.records.facts import Fact
from core.records.passages import Passage
from core.records.validity import standing
from core.text.terms import phrase
from router.contracts.evidence import Chain, ChainRelation, Evidence, ScoredPassage
from router.graph.paths.steps import Path
from router.search.hybrid import HybridSearch
from router.search.matching import Match
from router.search.question import name_terms

_LONGEST_CHAIN = 3
_BEAM = 20
_MOST_CHAINS = 2

_phrase = lru_cache(maxsize=20_000)(phrase)


def as_chains(paths: Sequence[Path], search: HybridSearch) -> tuple[Chain, ...]:
    passages = {match.passage.id: match.passage for path in paths for match in path.matches}
    stated = search.scope.facts_in(passages.values()) if search.scope.has_facts else []
    facts = [fact for fact in stated if not fact.only_names]
    return tuple(
        Chain(
            tuple(match.passage for match in path.matches),
            tuple(hop.via for hop in path.hops if hop.via),
            _relations(_along(path, facts, search), passages),
            path.probability,
        )
        for path in paths
    )


def with_fact_chains(evidence: Evidence, search: HybridSearch) -> Evidence:
    """They come before the searched chains, and their passages after the best one."""
    if evidence.connects or not search.scope.has_extracted_facts:
        return evidence
    found, chains = list(evidence.passages), list[Chain]()
    for facts in reversed(_chains(search)):
        passages = {m.passage.id: m.passage for m in search.match(f.passage_id for f in facts)}
        for passage in passages.values():
            if passage not in [item.passage for item in found[: len(facts) + 1]]:
                found = [item for item in found if item.passage != passage]
                found.insert(1, ScoredPassage(passage, found[0].score if found else 1))
        if all(fact.passage_id in passages for fact in facts):
            chains.insert(0, _chain_of(facts, passages))
    others = (c for c in evidence.chains if c.passages not in [each.passages for each in chains])
    return replace(evidence, passages=tuple(found), chains=(*chains, *others))


def _chain_of(facts: Sequence[Fact], passages: Mapping[int, Passage]) -> Chain:
    via = (a.tail if a.tail_key in (b.head_key, b.tail_key) else a.head for a, b in pairwise(facts))
    in_order = dict.fromkeys(passages[fact.passage_id] for fact in facts)
    return Chain(tuple(in_order), tuple(via), _relations(facts, passages))


def _relations(facts: Iterable[Fact], passages: Mapping[int, Passage]) -> tuple[ChainRelation, ...]:
    return tuple(ChainRelation(f.head, f.relation, f.tail, passages[f.passage_id]) for f in facts)


def _along(path: Path, facts: list[Fact], search: HybridSearch) -> Iterator[Fact]:
    """At each end of each hop, the fact that holds its name and best fits the question."""
    question = search.question

    def best(match: Match, via: str) -> Fact | None:
        name, own = _phrase(via), (fact for fact in facts if fact.passage_id == match.passage.id)
        holding = (fact for fact in own if name in _phrase(fact.head) or name in _phrase(fact.tail))
        words = {f: name_terms(f"{f.head} {f.relation} {f.tail}") for f in holding}
        return max(words, key=lambda f: question.share(question.mask(words[f])), default=None)

    ends = (best(m, hop.via) for hop in path.hops if hop.via for m in (hop.source, hop.target))
    yield from dict.fromkeys(filter(None, ends))


def _chains(search: HybridSearch) -> list[tuple[Fact, ...]]:
    """From a name in the question, along facts whose relations each add a word of it."""
    question, scope = search.question, search.scope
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
