import shutil
from contextlib import closing

import pytest

from core.records.filters import Filter
from core.stores.stores import Stores
from indexers.pipeline.indexer import Indexer
from tests.corpus import DOCUMENTS


def overwrite(folder, pattern, data):
    for file in folder.rglob(pattern):
        with file.open("r+b") as opened:
            opened.write(data)


DAMAGE = {
    "index lost": shutil.rmtree,
    "segments lost": lambda folder: shutil.rmtree(folder / "shard/segments"),
    "cursor torn": lambda folder: (folder / "cursor").write_text(""),
    "cursor ahead": lambda folder: (folder / "cursor").write_text("99"),
    "vectors zeroed": lambda folder: overwrite(folder, "*.mmap", bytes(5000)),
    "pages garbled": lambda folder: overwrite(folder, "page_0.dat", b"\xff" * 99),
    "files cut short": lambda folder: [file.write_bytes(b"") for file in folder.rglob("*.dat")],
}


@pytest.fixture
def search(encoder, tmp_path):
    def search():
        with closing(Stores(tmp_path)) as stores:
            queries = [encoder.encode_query("kayak"), {"kayak": 1.0}]
            return stores.vectors.search(stores.catch_up("default"), queries, Filter(), 10)

    with closing(Stores(tmp_path)) as stores:
        Indexer(stores, encoder).add("default", DOCUMENTS[:3])
    return search


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_vector_index_is_rebuilt_from_the_catalog(search, tmp_path, damage):
    before = search()
    DAMAGE[damage](*(tmp_path / "vectors").iterdir())
    assert search() == before and [len(hits) for hits in before] == [3, 1]


def test_a_sound_index_is_kept_even_as_a_copy(search, tmp_path, caplog):
    before = search()
    shutil.copytree((tmp_path / "vectors").rename(tmp_path / "original"), tmp_path / "vectors")
    assert search() == before and "Rebuilding" not in caplog.text
