import os
from contextlib import closing

import pytest

from core.errors import FolderInUse
from core.stores.folder import DataFolder
from core.stores.sqlite import CATALOG_FILE, Sqlite


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def is_private(path):
    return not path.stat().st_mode & 0o077


def test_one_process_owns_a_folder_and_only_a_live_address_counts(tmp_path):
    owner, visitor = DataFolder(tmp_path), DataFolder(tmp_path)
    (tmp_path / "server-address").write_text("http://127.0.0.1:1")
    assert visitor.server_address() is None
    owner.acquire()
    owner.announce("http://127.0.0.1:2")
    assert visitor.server_address() == "http://127.0.0.1:2"
    with pytest.raises(FolderInUse, match=r"127\.0\.0\.1:2"):
        visitor.acquire()
    owner.release()


def test_a_data_folder_new_or_old_is_closed_to_other_users(tmp_path):
    (tmp_path / "old" / "vectors").mkdir(parents=True)
    (tmp_path / "old" / CATALOG_FILE).touch()
    for name in ("new", "old"):
        (folder := DataFolder(tmp_path / name)).acquire()
        folder.release()
        assert is_private(folder.path)


def test_in_a_folder_with_other_things_only_what_is_stored_is_closed(tmp_path):
    (tmp_path / "home" / "eval").mkdir(parents=True)
    (home := tmp_path / "home").joinpath("notes.txt").touch()
    DataFolder(home).make_private()
    with closing(Sqlite(home / CATALOG_FILE)) as catalog, catalog.transaction():
        closed = {path.name for path in [home, *home.iterdir()] if is_private(path)}
    assert closed == {"eval", "vectors", *(CATALOG_FILE + end for end in ("", "-wal", "-shm"))}
