import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import event, func, select

from core.errors import InvalidInput, StoreError, StoreUnavailable
from core.records.documents import Document
from core.stores.servers.postgres_connection import Connection
from tests.corpus import DOCUMENTS
from tests.processes import eventually

pytestmark = pytest.mark.servers


@pytest.fixture
def pair(open_app, stores_on):
    stores = stores_on("postgres")
    return open_app(DOCUMENTS[:1], stores=stores), open_app(None, stores=stores)


@pytest.fixture
def late_commit(monkeypatch, postgres):
    """Runs `first` up to its commit, then `second` until it waits for a lock, then the block."""

    @contextmanager
    def late_commit(app, first, second):
        count, reached, released = app.stores.writer._count, threading.Event(), threading.Event()

        def pause(*arguments):
            count(*arguments)
            reached.set()
            released.wait()

        monkeypatch.setattr(app.stores.writer, "_count", pause)
        with ThreadPoolExecutor() as pool:
            try:
                work = [pool.submit(first)]
                assert reached.wait(60)
                work.append(pool.submit(second))
                waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
                eventually(lambda: work[1].done() or postgres.run(waiting))
                yield
            finally:
                released.set()
            for each in work:
                each.result()

    return late_commit


def test_no_follower_skips_an_entry_that_commits_late(pair, late_commit):
    one, other = pair
    with late_commit(
        one,
        lambda: one.indexer.add("default", DOCUMENTS[1:2]),
        lambda: other.indexer.add("default", DOCUMENTS[2:3]),
    ):
        assert other.stores.catch_up("default").last_change == 1
    for app in pair:
        collection = app.stores.catch_up("default")
        log = app.stores.catalog.changes(collection, 0)
        assert log == [(n + 1, document.id) for n, document in enumerate(DOCUMENTS[:3])]
        assert app.stores.vectors.count_passages(collection) == 3


def test_a_deletion_spares_an_embedding_that_an_open_write_relies_on(pair, late_commit):
    one, other = pair
    with late_commit(
        one,
        lambda: one.indexer.add("new", DOCUMENTS[:1]),
        lambda: other.indexer.delete_collection("default"),
    ):
        pass
    other.stores.purge()
    assert one.stores.catalog.passages_of(one.stores.catalog.collection("new"), [DOCUMENTS[0].id])


def test_a_query_scans_no_collection_that_is_newer_than_the_statistics(
    open_app, stores_on, postgres, ask
):
    text = "Crate BX-{} was checked by Ingrid Solheim."
    crates = [Document(id=str(n), text=text.format(n % 50)) for n in range(1500)]
    rows = (f"Box: X{n}; Shelf: S{n % 9}; Weight: {n}" for n in range(600))
    crates.append(Document(title="Boxes", text="\n\n".join(rows)))
    app, plans = open_app(crates, stores=stores_on("postgres")), []
    postgres.run("ANALYZE")
    app.indexer.add("new", crates)

    @event.listens_for(app.stores.database._reads, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, *_):
        cursor.execute(f"EXPLAIN ANALYZE {statement}", parameters)
        plans.extend(line for (line,) in cursor.fetchall())

    ask(app, "Who checked crate BX-7?", collection="new", route="graph", synthesize=False)
    assert ask(app, "Total weight of boxes?", collection="new", route="facts").computation
    discarded = re.findall(r"Rows Removed by .*: (\d+)", "\n".join(plans))
    assert plans and max(map(int, discarded), default=0) < 500


def test_a_process_that_stalls_loses_a_brief_lock(open_app, stores_on):
    stores = stores_on("postgres", timeout_s=0.5)
    one, other = (open_app(None, stores=stores).stores.database for _ in range(2))

    def other_gets_it():
        with other.try_lock("work") as taken:
            return taken

    with one.try_lock("work") as taken:
        assert taken and not other_gets_it()
    with one.try_lock("work", brief=True) as taken:
        assert taken and eventually(other_gets_it)


def test_another_program_s_tables_of_the_same_names_are_left_alone(open_app, stores_on, postgres):
    postgres.run("CREATE TABLE public.documents AS SELECT 'theirs' AS id")
    postgres.run("CREATE TABLE public.alembic_version AS SELECT 'abc' AS version_num")
    open_app(stores=stores_on("postgres")).indexer.delete_collection("default")
    assert postgres.run("SELECT * FROM public.documents") == [["theirs"]]


def test_a_user_who_owns_only_the_schema_can_use_it(open_app, postgres):
    postgres.run("CREATE USER modest PASSWORD 'p@ss/word'")
    url = f"postgres://modest:p%40ss%2Fword@127.0.0.1:{postgres.port}/postgres"
    with pytest.raises(StoreError, match="Grant the user CREATE"):
        open_app(stores={"catalog_url": url, "namespace": "granted"})
    postgres.run("CREATE SCHEMA granted AUTHORIZATION modest")
    app = open_app(stores={"catalog_url": url, "namespace": "granted"})
    assert app.stores.catalog.collection("default").documents == len(DOCUMENTS)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("127.0.0.1:{port}/postgres?sslmode=require", None),
        (
            "localhost:{port}/postgres?sslmode=verify-full&sslrootcert={folder}/data/server.crt",
            None,
        ),
        (":{port}/postgres?host={folder}", None),
        (
            "127.0.0.1:{port}/postgres?sslmode=verify-full&sslrootcert={folder}/data/server.crt",
            "sslmode",
        ),
        ("localhost:{port}/postgres?sslmode=verify-ca", "sslmode"),
        ("127.0.0.1:{port}/absent", "Create the database"),
        ("127.0.0.1:{port}/postgres?sslrootcert=system", "sslmode"),
        ("127.0.0.1:{port}/postgres?sslmode=require&channel_binding=require", None),
        ("127.0.0.1:{port}/postgres?sslmode=disable&channel_binding=require", "has no TLS"),
        ("127.0.0.1:{port}/postgres?channel_binding=disable", None),
        ("127.0.0.1:{port}/absent?dbname=postgres&ssl=true&connect_timeout=15", None),
        ("127.0.0.1:{port}/postgres?supa=base-pooler.x&target_session_attrs=read-write", None),
        (
            "127.0.0.1:{port}/postgres?target_session_attrs=read-write"
            "&options=-c%20default_transaction_read_only%3Don",
            "target_session_attrs rules out",
        ),
    ],
)
def test_a_url_means_what_it_does_to_libpq(open_app, postgres, address, message):
    url = f"postgresql://trivium@{address.format(port=postgres.port, folder=postgres.folder)}"
    app = open_app(None, stores={"catalog_url": url, "catalog_password": postgres.password})
    if message:
        with pytest.raises(StoreError, match=message):
            app.stores.catalog.collections()
    else:
        assert app.stores.catalog.collections() == []


@pytest.mark.parametrize("method", ["password", "trust"])
def test_required_channel_binding_sends_no_password_by_another_method(
    open_app, postgres, monkeypatch, method
):
    postgres.run(f"CREATE USER by_{method} SUPERUSER PASSWORD 'secret'")
    rules = postgres.folder / "data/pg_hba.conf"
    rules.write_text(f"host all by_{method} 127.0.0.1/32 {method}\n{rules.read_text()}")
    loaded = postgres.run("SELECT pg_conf_load_time(), pg_reload_conf()")[0][0]
    eventually(lambda: postgres.run("SELECT pg_conf_load_time()") != [[loaded]])
    sent, send = [], Connection._send_message
    monkeypatch.setattr(Connection, "_send_message", lambda *a: sent.append(a[2]) or send(*a))
    url = f"postgresql://by_{method}:secret@127.0.0.1:{postgres.port}/postgres"
    app = open_app(None, stores={"catalog_url": f"{url}?channel_binding=require"})
    with pytest.raises(StoreError, match="doesn't authenticate this user by SCRAM"):
        app.stores.catalog.collections()
    assert sent == []


def test_behind_a_pooler_nothing_relies_on_the_session(open_app, stores_on, monkeypatch):
    hear, execute, seen = Connection.handle_BACKEND_KEY_DATA, Connection.execute_unnamed, set()

    def execute_unnamed(self, *arguments, **more):
        seen.add(self._in_transaction)
        return execute(self, *arguments, **more)

    monkeypatch.setattr(Connection, "handle_BACKEND_KEY_DATA", lambda s, _, c: hear(s, bytes(8), c))
    monkeypatch.setattr(Connection, "execute_unnamed", execute_unnamed)
    database = open_app(DOCUMENTS[:1], stores=stores_on("postgres")).stores.database
    assert database.rows(select(func.current_setting("statement_timeout"))) == [("10s",)]
    assert seen == {True}
    with closing(database._reads.raw_connection()) as idle:
        assert idle.execute_simple("SHOW statement_timeout").rows == [["0"]]


def test_a_wrong_password_stops_the_start(open_app, stores_on):
    with pytest.raises(StoreError, match="catalog_password") as caught:
        open_app(None, stores=stores_on("postgres", catalog_password="wrong")).warm_up()
    assert not isinstance(caught.value, StoreUnavailable)


def test_a_database_in_a_narrow_encoding_is_refused(open_app, postgres):
    postgres.run("CREATE DATABASE narrow ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(StoreError, match="UTF8"):
        open_app(stores={"catalog_url": postgres.url.removesuffix("postgres") + "narrow"})


def test_an_id_too_long_to_index_is_bad_input(pair):
    seeded = random.Random(0)
    ids = ["".join(chr(0x4E00 + seeded.randrange(20_000)) for _ in range(n)) for n in (866, 1024)]
    assert pair[0].indexer.add("default", [Document(id=ids[0], text="x", metadata={"a": 1})]).added
    with pytest.raises(InvalidInput, match="2,600 bytes"):
        pair[0].indexer.add("default", [Document(id=ids[1], text="x")])
