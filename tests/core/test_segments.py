"""The embedded vector index, against a plain model of what it should hold."""

import errno
import shutil
import threading

import numpy as np
import pytest

from core.errors import OutOfMemory
from core.records.documents import Document
from core.records.filters import Filter
from core.records.passages import Analysis, Passage
from core.stores.segments import dense, files, hnsw, index, merging, segment, sparse
from core.stores.stores import Stores
from core.stores.writer import SplitDocument
from core.text.bm25 import term_weights

FILTERS = [
    Filter(),
    Filter(folders=["1/"]),
    Filter(metadata={"rank": {"gte": 0, "lte": 3}}),
    Filter(exclude={"metadata": {"rank": 2}}),
]


class Library:
    """Random passages, which are written to real stores and also searched by brute force."""

    def __init__(self, folder):
        self.folder, self.stores, self.held = folder, Stores(folder), {}
        self.chance = np.random.default_rng(0)
        self.stores.writer.create_collection("default", "an encoder")

    def vector(self):
        vector = self.chance.normal(size=8).astype(np.float32)
        return vector / np.linalg.norm(vector)

    def terms(self, count):
        return {
            f"t{n % 300}": int(self.chance.integers(1, 4)) for n in self.chance.zipf(1.3, count)
        }

    def write(self, put=(), remove=()):
        sent = [self._document(number) for number in put]
        gone = [f"{number % 3}/{number}" for number in remove]
        self.stores.writer.write(self.stores.catalog.collection("default"), sent, gone)
        self.held = {id_: p for id_, p in self.held.items() if id_ not in gone}
        self.held |= {each.document.id: each.passages[0] for each in sent}
        self.stores.catch_up("default")

    def reopen(self):
        self.stores.close()
        self.stores = Stores(self.folder)

    def files(self, pattern="*.segment1"):
        return sorted(self.folder.glob(f"vectors/*/{pattern}"), key=lambda f: f.stat().st_size)

    def check(self):
        collection = self.stores.catch_up("default")
        assert self.stores.vectors.count_passages(collection) == len(self.held)
        for where in FILTERS:
            queries = [self.vector(), {"t1": 1.0}, self.terms(4), self.terms(20)]
            admitted = [p for p in self.held.values() if where.admits(p.document_id, p.metadata)]
            found = self.stores.vectors.search(collection, queries, where, 5)
            for query, hits in zip(queries, found, strict=True):
                scored = [(-round(s, 5), p.id) for p in admitted if (s := _score(p, query))]
                assert [hit.passage_id for hit in hits] == [id_ for _, id_ in sorted(scored)[:5]]

    def _document(self, number):
        id_, metadata = f"{number % 3}/{number}", {"rank": int(self.chance.integers(10))}
        analysis, key = Analysis((), (), (), self.terms(12)), int(self.chance.integers(2**63))
        place = id_, 0, True, "", (), 0, 1
        passage = Passage(key, *place, "x", metadata, analysis, str(key), self.vector())
        return SplitDocument(Document(id=id_, text="x", metadata=metadata), [passage])


def _score(passage, query):
    if not isinstance(query, dict):
        return float(passage.vector @ query)
    own = term_weights(passage.analysis.term_counts)
    return sum(weight * float(np.float32(own.get(term, 0))) for term, weight in query.items())


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "_ALWAYS_MERGED", 2)
    monkeypatch.setattr(sparse, "_FEW_POSTINGS", 30)
    monkeypatch.setattr(files, "_BLOCK", 4096)
    library = Library(tmp_path)
    library.write(range(150))
    library.write(range(145, 160), remove=[3])
    assert len(library.files()) == 2
    yield library
    library.stores.close()


@pytest.fixture
def large(library, monkeypatch):
    """Its first segment counts as large."""
    monkeypatch.setattr(segment, "LARGE", 100)
    monkeypatch.setattr(dense, "_FEWEST_CANDIDATES", 64)
    monkeypatch.setattr(dense, "_ROWS_A_CANDIDATE", 1)
    return library


def test_searches_are_exact_through_any_run_of_writes_and_restarts(library):
    for turn in range(12):
        numbers = library.chance.permutation(200).tolist()
        library.write(numbers[: turn % 4 * 3], numbers[-(turn % 3 * 9 + 1) :])
        library.check()
        if turn % 5 == 0:
            library.reopen()
    assert len(library.files()) <= 4


def test_the_room_of_deleted_passages_comes_back(library):
    before = sum(file.stat().st_size for file in library.files())
    library.write(remove=range(120))
    assert sum(file.stat().st_size for file in library.files()) < before / 2
    library.write(remove=range(160))
    library.check()
    library.write([7])
    library.check()


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


def as_an_earlier_release(files):
    shutil.rmtree(folder := files[0].parent)
    (folder / "shard/segments").mkdir(parents=True)
    (folder / "cursor").write_text("166")


DAMAGE = {
    "first lost": lambda files: files[-1].unlink(),
    "last cut short": lambda files: files[0].write_bytes(b""),
    "one bit flipped": lambda files: flip(files[-1]),
    "an earlier release's": as_an_earlier_release,
}


def test_a_damaged_index_is_rebuilt_from_the_catalog(library, caplog):
    for name, damage in DAMAGE.items():
        library.write([1])
        library.reopen()
        caplog.clear()
        damage(library.files())
        library.check()
        assert "Rebuilding" in caplog.text and library.files("*") == library.files(), name


def test_a_crash_between_a_merge_and_its_tidying_loses_nothing(library, caplog):
    before = {file: file.read_bytes() for file in library.files()}
    library.write(range(200, 260))
    (merged,) = library.files()
    for file, data in (before | {merged.with_name("draft"): b"half"}).items():
        file.write_bytes(data)
    library.reopen()
    library.check()
    assert library.files("*") == [merged] and not caplog.text


def test_an_index_that_there_is_no_memory_to_open_is_kept(library, monkeypatch, caplog):
    def refuse(*_, **__):
        raise OSError(errno.ENOMEM, "Cannot allocate memory")

    before = library.files()
    library.reopen()
    with monkeypatch.context() as patched, pytest.raises(OutOfMemory):
        patched.setattr(files.mmap, "mmap", refuse)
        library.check()
    library.check()
    assert library.files() == before and not caplog.text


def test_collections_need_no_threads_and_only_a_few_stay_open(library, monkeypatch):
    monkeypatch.setattr(index, "_SMALL_COLLECTIONS_OPEN", 2)
    stores, threads = library.stores, threading.active_count()
    (passage,) = (document := library._document(1)).passages
    for name in "abc":
        stores.writer.create_collection(name, "an encoder")
        stores.writer.write(stores.catalog.collection(name), [document])
        stores.catch_up(name)
    assert (len(stores.vectors._open), threading.active_count()) == (2, threads)
    library.check()
    found = stores.vectors.search(stores.catalog.collection("a"), [passage.vector], Filter(), 9)
    assert found == [[(passage.id, pytest.approx(1))]]


def test_another_process_builds_the_graph_while_writes_go_on(large, monkeypatch):
    asked, nearest = [], hnsw.Graph.nearest
    monkeypatch.setattr(hnsw.Graph, "nearest", lambda *a: asked.append(1) or nearest(*a))
    assert large.stores.optimize()
    large.write([10, 300], remove=[11])
    large.check()
    assert not asked and not large.stores.optimize(wait=True)
    large.check()
    (graph,) = large.files("*.hnsw-*")
    assert asked

    large.reopen()
    large.check()
    assert not large.stores.optimize()
    large.reopen()
    flip(next(graph.rglob("quantized.data")))
    asked.clear()
    large.check()
    assert large.stores.optimize()
    large.check()
    assert not asked

    large.write(remove=range(60))  # so the build that runs is followed by one that frees room
    while large.stores.optimize(wait=True):
        large.check()
    large.check()
    assert not large.files("*.hnsw-*") and not (large.folder / "vectors/building").exists()


def test_a_build_that_is_killed_harms_nothing_and_is_not_tried_again_at_once(large, caplog):
    before = large.files()
    assert large.stores.optimize()
    large.stores.vectors._build[1]._process.kill()
    assert not large.stores.optimize(wait=True) and "couldn't be optimized" in caplog.text
    large.check()
    assert large.files("*") == before
