"""The graph store in Neo4j, where it follows the catalog's change log."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from core.errors import StoreUnavailable
from core.records.documents import digest
from core.records.filters import Filter, Match
from core.records.selections import Selected, Selection, selected_rows
from core.stores.catalog import STAGING_PREFIX, Collection
from core.stores.follower import DAMAGED, ChangeBatch, index_name
from core.stores.graph import Link
from core.stores.servers import cypher
from core.stores.servers.bolt import Bolt, Run
from core.stores.servers.cypher_selection import CypherSelection
from core.stores.servers.neo4j_runs import Neo4jRuns
from core.stores.servers.neo4j_writes import RECORDS_PER_TRANSACTION, Write, writes_of
from core.stores.settings import StoreSettings

_POLL_S = 0.05


class Neo4jGraph:
    is_shared = True
    holds_facts = True

    def __init__(self, settings: StoreSettings) -> None:
        self._bolt, self._namespace = Bolt(settings), settings.namespace
        self.name = self._bolt.name
        self.runs = Neo4jRuns(self._bolt)
        self._timeout_s, self._has_indexes = settings.timeout_s, False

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
        joins = (join for field in selection.fields for join in field.joins)
        tables = [*selection.tables, *(table for join in joins for table in join.tables)]
        rows = self._read_whole(collection, tables, compiled.text, parameters)
        return Selected("cypher", compiled.text, parameters, selected_rows(selection, rows))

    def cursor(self, collection: Collection) -> int:
        rows = self._bolt.read(cypher.CURSOR, collection=index_name(collection.id))
        return int(rows[0][0]) if rows else 0

    def apply(self, collection: Collection, step: ChangeBatch) -> None:
        if step.after == 0 or not self._has_indexes:
            for statement in (*cypher.CONSTRAINTS, *cypher.INDEXES):
                self._bolt.write_one(statement)
            self._has_indexes = True
        writes = writes_of(step)
        key = digest(step.cursor, [digest(write) for write in writes])
        advance = partial(self._advance, collection=collection, step=step, writes=writes, key=key)
        has_more = self._bolt.write(partial(advance, may_restart=True))
        while has_more:
            has_more = self._bolt.write(partial(advance, may_restart=False))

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

    def _read_whole(
        self, collection: Collection, tables: list[str], statement: str, parameters: dict[str, Any]
    ) -> list[list[Any]]:
        """Neo4j has no snapshots, so a read counts only if its tables stood still throughout."""
        deadline = time.monotonic() + self._timeout_s
        while True:
            if before := self._versions(collection, tables):
                rows = self._bolt.read(statement, **parameters)
                if self._versions(collection, tables) == before:
                    return rows
            if time.monotonic() > deadline:
                raise StoreUnavailable(
                    f"{self.name} is still writing a table that this query reads. "
                    "Try again shortly."
                )
            time.sleep(_POLL_S)

    def _versions(self, collection: Collection, tables: list[str]) -> dict[str, int | None] | None:
        """None while one of them is being written."""
        name = index_name(collection.id)
        rows = self._bolt.read(cypher.TABLE_STATES, collection=name, tables=tables)
        if not rows or rows[0][0] < collection.last_change:
            raise StoreUnavailable(
                f"{self.name} is rebuilding or deleting collection {collection.name!r}. "
                "Try again shortly."
            )
        if any(is_awaiting for *_, is_awaiting in rows):
            return None
        return {table: changed for _, table, changed, _ in rows}

    async def _advance(
        self,
        run: Run,
        collection: Collection,
        step: ChangeBatch,
        writes: Sequence[Write],
        key: str,
        may_restart: bool,
    ) -> bool:
        """One transaction's share of the writes. True if there are more for this caller to do.

        Progress is kept in the graph, so a step goes on after a crash, and two replicas share it.
        """
        within = {"collection": index_name(collection.id)}
        name = collection.name.removeprefix(STAGING_PREFIX)
        ((cursor, begun, done),) = await run(
            cypher.LOCK_COLLECTION, name=name, namespace=self._namespace, **within
        )
        if cursor != step.after or not (begun == key or may_restart):
            return False
        done = done if begun == key else 0
        done += await _write_some(partial(run, cursor=step.cursor, **within), writes[done:])
        if done < len(writes):
            await run(cypher.SET_PROGRESS, step=key, done=done, **within)
            return True
        await run(cypher.SET_CURSOR, cursor=step.cursor, **within)
        return False


async def _write_some(run: Run, writes: Sequence[Write]) -> int:
    """Returns how many are finished."""
    room = RECORDS_PER_TRANSACTION
    for done, (statement, parameters, records) in enumerate(writes):
        if room < min(records or 1, RECORDS_PER_TRANSACTION):
            return done
        rows = await run(statement, most=room, **parameters)
        room -= rows[0][0] if records is None else records
        if records is None and not room:
            return done
        if statement == cypher.ANY_MARKED and rows:
            return done + 1
    return len(writes)


def _within(collection: Collection, where: Filter) -> dict[str, Any]:
    requirements = [
        [[*map(_as_map, matches)] for matches in alternatives]
        for alternatives in where.requirements()
    ]
    return {"collection": index_name(collection.id), "requirements": requirements}


def _as_map(match: Match) -> dict[str, Any]:
    return match._asdict() | {"spans": [span._asdict() for span in match.spans]}
