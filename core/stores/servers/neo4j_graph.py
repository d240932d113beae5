"""The graph store in Neo4j, where it follows the catalog's change log."""

import json
from collections.abc import Iterable
from typing import Any

from core.facts import Fact
from core.filters import Filter, facets_of
from core.passages import Passage
from core.selections import Selected, Selection, selected_rows
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.database import in_batches
from core.stores.follower import DAMAGED, Step, index_name
from core.stores.graph import Link
from core.stores.servers import cypher
from core.stores.servers.bolt import Bolt, Run
from core.stores.servers.cypher_selection import CypherSelection
from core.stores.servers.neo4j_runs import Neo4jRuns
from core.stores.settings import StoreSettings
from core.text.analysis import entity_links

_PASSAGES_PER_STATEMENT = 500
_FACTS_PER_STATEMENT = 2000


class Neo4jGraph:
    is_shared = True
    holds_facts = True

    def __init__(self, settings: StoreSettings) -> None:
        self._bolt, self._namespace = Bolt(settings), settings.namespace
        self.name = self._bolt.name
        self.runs = Neo4jRuns(self._bolt)
        self._has_indexes = False

    def links(
        self,
        collection: Collection,
        where: Filter,
        mentioned: Iterable[str],
        introduced: Iterable[str],
    ) -> list[Link]:
        keys = {"mentioned": list(mentioned), "introduced": list(introduced)}
        if not any(keys.values()):
            return []
        rows = self._bolt.read(cypher.LINKS, **_within(collection, where), **keys)
        return sorted(Link(entity, int(id_, 16)) for entity, ids in rows for id_ in ids)

    def select(self, collection: Collection, where: Filter, selection: Selection) -> Selected:
        compiled = CypherSelection(selection, not where.is_empty)
        parameters = compiled.parameters | _within(collection, where)
        rows = self._bolt.read(compiled.text, **parameters)
        return Selected("cypher", compiled.text, parameters, selected_rows(selection, rows))

    def cursor(self, collection: Collection) -> int:
        rows = self._bolt.read(cypher.CURSOR, collection=index_name(collection.id))
        return int(rows[0][0]) if rows else 0

    def apply(self, collection: Collection, step: Step) -> None:
        if step.after == 0 or not self._has_indexes:
            for statement in (*cypher.CONSTRAINTS, *cypher.INDEXES):
                self._bolt.write_one(statement)
            self._has_indexes = True
        self._bolt.write(lambda run: self._apply(run, collection, step))

    def count_passages(self, collection: Collection) -> int:
        rows = self._bolt.read(cypher.COUNT_PASSAGES, collection=index_name(collection.id))
        return int(rows[0][0])

    def collection_ids(self) -> list[int]:
        return [int(name, 16) for (name,) in self._bolt.read(cypher.COLLECTIONS)]

    def drop(self, collection_id: int) -> None:
        """In many transactions, since Neo4j holds each one in memory."""
        name = index_name(collection_id)
        self._bolt.write_one(cypher.SET_CURSOR, collection=name, cursor=DAMAGED)
        for statement in cypher.REMOVE_SOME:
            while self._bolt.write_one(statement, collection=name) != [[0]]:
                pass
        self._bolt.write_one(cypher.REMOVE_COLLECTION, collection=name)

    def version(self) -> str:
        return f"Neo4j {self._bolt.read(cypher.VERSION)[0][0]}"

    def close(self) -> None:
        self._bolt.close()

    async def _apply(self, run: Run, collection: Collection, step: Step) -> None:
        within = {"collection": index_name(collection.id)}
        name = collection.name.removeprefix(STAGING_PREFIX)
        found = await run(cypher.LOCK_COLLECTION, name=name, namespace=self._namespace, **within)
        if found != [[step.after]]:
            return
        kept = {passage.document_id: passage for passage in step.passages}
        await run(cypher.REMOVE_FACTS, documents=step.document_ids, **within)
        unlinked = await run(cypher.REMOVE_PASSAGES, documents=step.document_ids, **within)
        if gone := [id_ for id_ in step.document_ids if id_ not in kept]:
            await run(cypher.REMOVE_DOCUMENTS, documents=gone, **within)
        await run(cypher.PUT_DOCUMENTS, documents=[*map(_document, kept.values())], **within)
        for passages in in_batches(map(_passage, step.passages), _PASSAGES_PER_STATEMENT):
            await run(cypher.ADD_PASSAGES, passages=passages, **within)
        for facts in in_batches(map(_fact, step.facts), _FACTS_PER_STATEMENT):
            await run(cypher.ADD_FACTS, facts=facts, **within)
        for names in in_batches(name for (name,) in unlinked):
            await run(cypher.REMOVE_UNMENTIONED, names=names, **within)
        await run(cypher.SET_CURSOR, cursor=step.cursor, **within)


def _within(collection: Collection, where: Filter) -> dict[str, Any]:
    return {
        "collection": index_name(collection.id),
        "documents": where.document_ids,
        "tag_choices": where.tag_choices(),
        "spans": [span._asdict() for span in where.spans()],
        "excluded_spans": [span._asdict() for span in where.excluded_spans()],
    }


def _fact(fact: Fact) -> dict[str, Any]:
    properties = fact._asdict()
    properties["table"], properties["passage"] = map(properties.pop, ("table_id", "passage_id"))
    return {"source": f"{fact.passage_id:016x}", "properties": properties}


def _document(passage: Passage) -> dict[str, Any]:
    facets = facets_of(passage.metadata)
    return {
        "id": passage.document_id,
        "title": passage.title,
        "metadata": json.dumps(passage.metadata, ensure_ascii=False),
        "tags": [facet.tag for facet in facets],
        "scales": [facet.scale for facet in facets if facet.scale],
        "magnitudes": [facet.magnitude for facet in facets if facet.scale],
    }


def _passage(passage: Passage) -> dict[str, Any]:
    written = {mention.key: mention.name for mention in reversed(passage.analysis.mentions)}
    links = entity_links(passage.analysis, passage.position)
    return {
        "id": passage.public_id,
        "document": passage.document_id,
        "position": passage.position,
        "headings": passage.headings,
        "text": passage.text,
        "mentions": [[key, written[key], introduces] for key, introduces in links.items()],
    }
