import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from core.errors import InvalidInput, StoreError
from core.progress import unwatched
from core.records.access import EVERYTHING
from core.stores.backup import back_up, restore
from core.stores.sqlite import Sqlite
from service.app.application import open_application
from service.config import Config
from tests.corpus import CHAIN, DOCUMENTS


@pytest.fixture
def file(app, tmp_path):
    back_up(app.stores.database, tmp_path / "backup", unwatched)
    return tmp_path / "backup"


@pytest.fixture
def first_format(tmp_path):
    (tmp_path / "old").mkdir()
    with closing(sqlite3.connect(tmp_path / "old" / "catalog.sqlite")) as connection:
        connection.executescript((Path(__file__).parent / "formats/0001.sql").read_text("utf-8"))
    return tmp_path / "old"


def put_back(file, app, replace=False):
    return restore(file, app.stores.database, replace, unwatched)


def test_a_backup_moves_to_any_stores_and_back_whole(app, open_app, any_stores, ask, tmp_path):
    warned = DOCUMENTS[0].model_copy(update={"warnings": ["Page 2 is unread."]})
    app.indexer.add("other", [warned, DOCUMENTS[1]])
    before = ask(app, CHAIN, route="graph", synthesize=False)
    source = app
    for number, stores in enumerate((any_stores, {})):
        back_up(source.stores.database, file := tmp_path / f"backup {number} #?%", unwatched)
        put_back(file, source := open_app(None, stores=stores))
        assert source.stores.catalog.collections() == app.stores.catalog.collections()
        catalog = source.stores.catalog
        assert catalog.document(catalog.collection("other"), warned.id) == warned
        assert source.runs.get(before.run_id, EVERYTHING) == app.runs.get(before.run_id, EVERYTHING)
        after = ask(source, CHAIN, route="graph", synthesize=False)
        assert (after.sources, after.paths) == (before.sources, before.paths)
        assert source.indexer.add("default", DOCUMENTS).unchanged == len(DOCUMENTS)
        assert file.stat().st_mode & 0o077 == 0


def test_a_restore_overwrites_only_when_told_to(open_app, any_stores, ask, file):
    app = open_app(DOCUMENTS[:1], stores=any_stores)
    app.indexer.add("kept", DOCUMENTS[:1])
    with pytest.raises(InvalidInput, match=r"'default' .* --replace"):
        put_back(file, app)
    put_back(file, app, replace=True)
    assert [c.documents for c in app.stores.catalog.collections()] == [len(DOCUMENTS), 1]
    assert "Tromsø" in ask(app, CHAIN, route="graph", synthesize=False).model_dump_json()


def test_interrupted_work_leaves_no_half(app, open_app, any_stores, file, tmp_path):
    def interrupt(task, done, total):
        if (task == "Backing up" and done >= 3) or task == "Restoring embeddings":
            raise KeyboardInterrupt

    target = open_app(DOCUMENTS[:1], stores=any_stores)
    with pytest.raises(KeyboardInterrupt):
        back_up(target.stores.database, tmp_path / "new" / "backup", interrupt)
    assert not list((tmp_path / "new").iterdir())
    with pytest.raises(KeyboardInterrupt):
        restore(file, target.stores.database, True, interrupt)
    assert target.stores.catalog.collection("default").documents == 1


def test_a_backup_is_of_one_moment(open_app, any_stores, tmp_path):
    app, pending = open_app(DOCUMENTS[:3], stores=any_stores), DOCUMENTS[3:]
    back_up(
        app.stores.database,
        tmp_path / "backup",
        lambda *_: pending and app.indexer.add("default", [pending.pop()]),
    )
    put_back(tmp_path / "backup", copy := open_app(None))
    collection = copy.stores.catch_up("default")
    assert (
        not pending and copy.stores.vectors.count_passages(collection) == collection.passages == 3
    )


def test_a_backup_never_overwrites(app, file):
    with pytest.raises(InvalidInput, match="already exists"):
        back_up(app.stores.database, file, unwatched)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:8192] + bytes(len(data) - 8192), "cut short"),
        (lambda data: b"", "isn't a Trivium backup"),
    ],
)
def test_a_spoilt_backup_is_refused(open_app, file, spoil, message):
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InvalidInput, match=message):
        put_back(file, open_app(None))


def test_a_folder_of_the_first_format_opens_whole(first_format, models, ask):
    with open_application(Config(), first_format, models) as app:
        (run,), _ = app.runs.newest(EVERYTHING, 10, 0)
        again = ask(app, run.query, route="graph", synthesize=False)
        kept = app.runs.get(run.run_id, EVERYTHING).sources
        assert {s.text for s in again.sources} == {s.text for s in kept} and len(kept) == 3
        assert app.indexer.add("default", DOCUMENTS[:3]).unchanged == 3
        assert [each.name for each in app.stores.catalog.every_collection()] == ["default"]
        app.indexer.delete("default", kept[0].document_id)
        erased = app.runs.get(run.run_id, EVERYTHING)
        assert (erased.sources[0].title, erased.warnings[0].code) == ("", "source_deleted")


def test_the_first_format_is_backed_up_untouched_and_restores(first_format, open_app, any_stores):
    with closing(Sqlite(first_format / "catalog.sqlite")) as database:
        back_up(database, first_format / "backup", unwatched)
    for path in (first_format, first_format / "backup"):
        put_back(path, app := open_app(None, stores=any_stores), replace=True)
        assert app.indexer.add("default", DOCUMENTS[:3]).unchanged == 3
    with closing(sqlite3.connect(first_format / "catalog.sqlite")) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]


def test_a_newer_format_is_refused(open_app, file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StoreError, match=r"9999.*newer Trivium"):
        put_back(file, open_app(None))
    with pytest.raises(StoreError, match="newer Trivium"), closing(Sqlite(file)) as newer:
        newer.transaction().__enter__()
