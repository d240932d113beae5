"""A collection's graph as GraphML, for Gephi, yEd and the like."""

import io
import re

import networkx

from core.errors import TooLarge
from core.records.validity import with_endings
from core.stores.database import in_batches
from core.text.dates import iso_day
from router.graph.entities import written_names
from router.search.scope import Scope

MAX_PASSAGES = 100_000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def graphml(scope: Scope) -> bytes:
    """Passages point at the entities that they mention, and a fact from its head to its tail."""
    documents = scope.documents(MAX_PASSAGES + 1)
    if sum(each.passages for each in documents) > MAX_PASSAGES:
        raise TooLarge(f"An export holds up to {MAX_PASSAGES:,} passages. Read the graph in Neo4j.")
    graph, facts = networkx.MultiDiGraph(), []
    for batch in in_batches((each.id for each in documents), 200):
        passages = scope.passages_of(batch)
        facts += (stated := [fact for fact in scope.facts_in(passages) if not fact.only_names])
        for key, name in written_names(passages, stated).items():
            graph.add_node(f"entity {key}", **_plain(kind="entity", label=name))
        for passage in passages:
            about = _plain(kind="passage", label=passage.caption, document=passage.document_id)
            graph.add_node(node := f"passage {passage.id:016x}", **about)
            for key in sorted({mention.key for mention in passage.analysis.mentions}):
                graph.add_edge(node, f"entity {key}", f"{node} {key}", label="mentions")
    for number, fact in enumerate(with_endings(facts)):
        validity = {"valid_from": fact.valid_from, "valid_to": fact.valid_to}
        about = _plain(label=fact.relation, passage=f"{fact.passage_id:016x}")
        about |= {name: iso_day(moment) for name, moment in validity.items() if moment is not None}
        graph.add_edge(
            f"entity {fact.head_key}", f"entity {fact.tail_key}", f"fact {number}", **about
        )
    networkx.write_graphml_xml(graph, written := io.BytesIO(), named_key_ids=True)
    return written.getvalue()


def _plain(**attributes: str) -> dict[str, str]:
    return {name: _NOT_XML.sub("\ufffd", value) for name, value in attributes.items()}
