"""A collection's graph as GraphML, for Gephi, yEd and the like."""

import io
import re
from collections.abc import Mapping

import networkx

from core.errors import TooLarge
from core.records.facts import Fact
from core.records.passages import Passage
from core.records.validity import with_endings
from core.stores.database import in_batches
from core.stores.entities import variant_key
from core.text.dates import iso_day
from router.graph.directory import Directory
from router.graph.entities import LINKS_TO, ends
from router.search.scope import Scope

MAX_PASSAGES = 100_000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def graphml(scope: Scope) -> bytes:
    """Passages point at their page, and at the entities and pages that they mention or link to.

    A fact points from its head to its tail.
    """
    if sum(each.passages for each in scope.documents(MAX_PASSAGES + 1)) > MAX_PASSAGES:
        raise TooLarge(f"An export holds up to {MAX_PASSAGES:,} passages. Read the graph in Neo4j.")
    directory, graph, facts = scope.entities(Directory), networkx.MultiDiGraph(), []
    reasons: dict[tuple[str, str], str] = {}
    for node in map(directory.node, directory.things):
        reasons |= {(node.id, key): why.reason for key, (_, why) in node.aliases.items()}
        aliases = "; ".join(f"{name} ({why.reason})" for name, why in node.aliases.values())
        about = _plain(kind="entity", label=node.name, type=node.type or "", aliases=aliases)
        graph.add_node(f"entity {node.id}", **about)
    ids = [id_ for document in directory.documents.values() for id_ in document.passages]
    for batch in in_batches(ids, 1000):
        passages = sorted(scope.admitted(batch), key=lambda each: (each.document_id, each.position))
        facts += [fact for fact in scope.facts_in(passages) if not fact.only_names]
        for passage in passages:
            _add_passage(graph, passage, directory, reasons)
    for document in directory.documents.values():
        for passage_id, address in document.links:
            if target := directory.linked_document(address):
                source = f"passage {passage_id:016x}"
                graph.add_edge(source, _page(target), f"{source} {_page(target)}", label=LINKS_TO)
    for number, fact in enumerate(with_endings(facts)):
        _add_fact(graph, f"fact {number}", fact, directory)
    networkx.write_graphml_xml(graph, written := io.BytesIO(), named_key_ids=True)
    return written.getvalue()


def _add_passage(
    graph: networkx.MultiDiGraph,
    passage: Passage,
    directory: Directory,
    reasons: Mapping[tuple[str, str], str],
) -> None:
    node, page, document = (
        f"passage {passage.public_id}",
        _page(passage.document_id),
        passage.document_id,
    )
    graph.add_node(node, **_plain(kind="passage", label=passage.caption, document=document))
    graph.add_node(page, **_plain(kind="page", label=passage.title or document, document=document))
    graph.add_edge(node, page, f"{node} section", label="section of")
    for id_, mention in reversed([*directory.mentioned(passage)]):
        if id_ in directory.things:
            reason = reasons.get((id_, variant_key(mention.key, mention.name)), "")
            about = _plain(label="mentions", written=mention.name, reason=reason)
            graph.add_edge(node, f"entity {id_}", f"{node} {mention.key}", **about)


def _add_fact(graph: networkx.MultiDiGraph, key: str, fact: Fact, directory: Directory) -> None:
    """A cell that names no thing is a node of the kind `value`."""
    head, tail = (f"entity {id_}" for id_ in ends(fact, directory))
    for node, label in ((head, fact.head), (tail, fact.tail)):
        if node not in graph:
            graph.add_node(node, **_plain(kind="value", label=label))
    validity = {"valid_from": fact.valid_from, "valid_to": fact.valid_to}
    about = _plain(label=fact.relation, passage=f"{fact.passage_id:016x}")
    about |= {name: iso_day(moment) for name, moment in validity.items() if moment is not None}
    if head != tail:
        graph.add_edge(head, tail, key, **about)


def _page(document_id: str) -> str:
    return _NOT_XML.sub("\ufffd", f"page {document_id}")


def _plain(**attributes: str) -> dict[str, str]:
    return {name: _NOT_XML.sub("\ufffd", value) for name, value in attributes.items() if value}
