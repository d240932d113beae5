"""Evidence as a response shows it."""

from collections.abc import Collection

from core.records.passages import Passage
from router.contracts.evidence import Chain, ChainRelation, Evidence
from router.contracts.response import Relation, Source, SourceHop, SourcePath


def sources_of(evidence: Evidence, cited: Collection[int] = ()) -> list[Source]:
    return [
        Source(
            number=number,
            passage_id=passage.public_id,
            document_id=passage.document_id,
            title=passage.title,
            headings=list(passage.headings),
            page=passage.analysis.page,
            start=passage.start,
            end=passage.end,
            text=passage.text,
            metadata=passage.metadata,
            score=round(score, 4),
            cited=number in cited,
        )
        for number, (passage, score) in enumerate(evidence.passages, start=1)
    ]


def paths_of(evidence: Evidence) -> list[SourcePath]:
    numbers = evidence.numbers
    return [
        SourcePath(
            sources=[numbers[passage] for passage in chain.passages],
            via=list(chain.via),
            relations=[
                Relation(head=head, relation=relation, tail=tail, source=numbers[passage])
                for head, relation, tail, passage in chain.relations
            ],
        )
        for chain in evidence.chains
    ]


def hops_of(evidence: Evidence) -> list[SourceHop]:
    numbers = evidence.numbers
    return [
        SourceHop(query=query, answer=answer, sources=[numbers[p] for p in found if p in numbers])
        for query, found, answer, _ in evidence.hops
    ]


def chain_of(path: SourcePath, passages: list[Passage]) -> Chain:
    """The reverse, for a recorded response. `passages` are its sources."""
    relations = (
        ChainRelation(each.head, each.relation, each.tail, passages[each.source - 1])
        for each in path.relations
    )
    return Chain(tuple(passages[n - 1] for n in path.sources), tuple(path.via), tuple(relations))
