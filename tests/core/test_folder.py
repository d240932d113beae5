import pytest

from core.errors import FolderInUse
from core.stores.folder import DataFolder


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
