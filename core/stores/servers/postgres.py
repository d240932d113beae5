"""The catalog in a schema of a PostgreSQL database, which several processes may share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    LargeBinary,
    Table,
    TableValuedAlias,
    Text,
    bindparam,
    cast,
    column,
    func,
    inspect,
    literal,
    literal_column,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError

from core.errors import StoreError
from core.records.documents import digest
from core.stores.database import Database, Merge, Rows, in_batches
from core.stores.migrations import known_formats, migrate, stored_format
from core.stores.rows import AnyRow, Query
from core.stores.servers.breaker import Breaker
from core.stores.servers.postgres_driver import PostgresAddress, timed_out
from core.stores.settings import StoreSettings

_ROWS_PER_STATEMENT = 2000
_TABLE_LOCK_WAIT = "500ms"  # writers queue behind a lock that is being waited for
_KEEPALIVES = {
    "tcp_keepalives_idle": "60",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "6",
}


class Postgres(Database):
    is_shared = True

    def __init__(self, settings: StoreSettings) -> None:
        self._address = address = PostgresAddress(settings)
        self.name, self._schema = address.name, settings.namespace
        self._stall_ms = str(int(settings.write_timeout_s * 1000))
        # A connection's timeout is fixed when it opens, so each kind of work has its own pool.
        self._reads = address.engine(settings.timeout_s, isolation_level="AUTOCOMMIT")
        # Writers are ordered by a row lock, and must then see what its last holder wrote.
        ordered = {"isolation_level": "READ COMMITTED", "pool_pre_ping": True}
        self._writes = address.engine(settings.write_timeout_s, **ordered)
        self._bulk = address.engine(None, **ordered)
        self._breaker = Breaker(self._prepare, address.translate)

    def rows(self, query: Query, **parameters: Any) -> Sequence[AnyRow]:
        with self._breaker.guard():
            return self._read(query, **parameters)

    @contextmanager
    def transaction(self, *, no_timeout: bool = False) -> Iterator[Connection]:
        if no_timeout:
            self.version()  # which can time out, as what follows can't
        with (
            self._breaker.guard(),
            (self._bulk if no_timeout else self._writes).begin() as connection,
        ):
            self._set_stall_limit(connection, "0" if no_timeout else self._stall_ms)
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        self.version()  # which can time out, as what follows can't
        with self._breaker.watch(), self._bulk.begin() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            _set(connection, "search_path", self._schema)
            self._set_stall_limit(connection, "0")
            yield connection

    def insert(
        self, connection: Connection, table: Table, rows: Rows, merge: Merge | None = None
    ) -> None:
        for batch in in_batches(rows, _ROWS_PER_STATEMENT):
            names = list(batch[0])
            sent = _as_table(table, names, batch)
            typed = [cast(c, JSON) if _is_json(table, c.name) else c for c in sent.c]
            plain = insert(table).from_select(names, select(*typed))
            connection.execute(
                plain.on_conflict_do_update(
                    index_elements=table.primary_key, set_=merge(plain.excluded)
                )
                if merge
                else plain.on_conflict_do_nothing()
            )

    def delete(
        self, connection: Connection, table: Table, rows: Rows, *conditions: ColumnElement[bool]
    ) -> None:
        key = table.primary_key.columns
        for batch in in_batches(rows, _ROWS_PER_STATEMENT):
            listed = tuple_(*key).in_(select(_as_table(table, key.keys(), batch)))
            connection.execute(table.delete().where(listed, *conditions))

    def exclude_writers(self, connection: Connection, table: Table) -> None:
        _set(connection, "lock_timeout", _TABLE_LOCK_WAIT)
        connection.exec_driver_sql(
            f'LOCK TABLE "{self._schema}"."{table.name}" IN SHARE ROW EXCLUSIVE MODE'
        )

    @contextmanager
    def try_lock(self, name: str, *, brief: bool = False) -> Iterator[bool]:
        held = ExitStack()
        try:
            with self._breaker.guard():
                connection = held.enter_context(self._writes.connect())
                self._set_stall_limit(connection, self._stall_ms if brief else "0")
                taken = connection.scalar(select(func.pg_try_advisory_xact_lock(self._key(name))))
            yield bool(taken)
        finally:
            with suppress(DBAPIError):  # a connection that has been lost holds no lock
                held.close()

    def check_can_create(self) -> None:
        with self._breaker.watch(), self._writes.connect() as connection:  # never committed
            self._check_encoding()
            self._create(connection)

    def version(self) -> str:
        with self._breaker.watch():
            found = self._read(select(func.current_setting("server_version")))[0][0]
        return f"PostgreSQL {found.split()[0]}"

    def close(self) -> None:
        for engine in (self._reads, self._writes, self._bulk):
            engine.dispose()

    @staticmethod
    def narrow(query: Query, column: ColumnElement[Any]) -> Query:
        """One index probe a key. Given a list, the planner may scan the collection instead."""
        sent = func.json_array_elements_text(
            cast(bindparam("keys", type_=Text), JSON)
        ).table_valued("value")
        key = cast(sent.c.value, BigInteger if isinstance(column.type, BigInteger) else Text)
        # OFFSET 0 keeps the subquery from being folded back into a join.
        found = query.where(column == key).offset(literal_column("0")).lateral()
        return select(found).select_from(sent.join(found, true()))

    def _read(self, query: Query, **parameters: Any) -> Sequence[AnyRow]:
        try:
            with self._reads.connect() as connection:
                return connection.execute(query, parameters).all()
        except DBAPIError as error:
            # A restart leaves dead connections in the pool. Pinging first would slow every read.
            if not error.connection_invalidated or timed_out(error):
                raise
        with self._reads.connect() as connection:
            return connection.execute(query, parameters).all()

    def _prepare(self) -> None:
        self._check_encoding()
        with self._writes.begin() as connection:
            _set(connection, "search_path", self._schema)
            if stored_format(connection, self.name) == known_formats()[-1]:
                return
        with self._bulk.begin() as connection:
            self._set_stall_limit(connection, self._stall_ms)
            connection.execute(select(func.pg_advisory_xact_lock(self._key("migrate"))))
            self._create(connection)

    def _check_encoding(self) -> None:
        ((encoding,),) = self._read(select(func.current_setting("server_encoding")))
        if encoding != "UTF8":
            raise StoreError(
                f"{self.name} is in the encoding {encoding}, which can't hold every document. "
                "Use a database created with ENCODING 'UTF8'."
            )

    def _create(self, connection: Connection) -> None:
        # Even with IF NOT EXISTS, creating it needs a privilege that may be withheld.
        if not inspect(connection).has_schema(self._schema):
            connection.exec_driver_sql(f'CREATE SCHEMA "{self._schema}"')
        _set(connection, "search_path", self._schema)
        migrate(connection, self.name)

    def _set_stall_limit(self, connection: Connection, milliseconds: str) -> None:
        """So that a process that freezes, or a machine that vanishes, gives up its locks."""
        limits = {"idle_in_transaction_session_timeout": milliseconds} | _KEEPALIVES
        connection.execute(select(*(func.set_config(*limit, True) for limit in limits.items())))

    def _key(self, name: str) -> int:
        return int(digest(self._schema, name)[:15], 16)


def _set(connection: Connection, setting: str, value: str) -> None:
    connection.execute(select(func.set_config(setting, value, True)))


def _as_table(table: Table, names: list[str], rows: Rows) -> TableValuedAlias:
    """Many rows as one parameter, since the driver would send each on a round trip of its own."""

    def written(name: str, value: Any) -> Any:
        if isinstance(table.c[name].type, LargeBinary):
            return f"\\x{value.hex()}"
        # As a string, or PostgreSQL would unescape it, and refuse a \u0000 that it can store.
        return json.dumps(value) if _is_json(table, name) else value

    sent = _json([{name: written(name, row[name]) for name in names} for row in rows])
    columns = (column(n, Text if _is_json(table, n) else table.c[n].type) for n in names)
    return func.json_to_recordset(sent).table_valued(*columns).render_derived(with_types=True)


def _json(value: object) -> ColumnElement[Any]:
    return cast(literal(json.dumps(value, ensure_ascii=False), Text), JSON)


def _is_json(table: Table, name: str) -> bool:
    return isinstance(table.c[name].type, JSON)
