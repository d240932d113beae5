"""Kills Trivium with SIGKILL in the middle of its work, and checks what a restart finds.

The seed fixes the writes and the delays. Where a kill lands also depends on the machine.
"""

import asyncio
import random
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

import httpx

from core.progress import unwatched
from core.records.documents import Document
from core.stores import backup
from router.contracts.request import QueryRequest
from service.app.application import open_application
from service.config import Config
from tests.processes import QUIET, eventually, running, serving

KINDS = ("add", "replace", "delete", "job", "backup", "reindex")
PEOPLE = [f"{a} {b}" for a in ("Mara", "Teodor", "Priya", "Anders") for b in ("Vasko", "Holm")]
PLACES = ["Tromsø", "Bergen", "Port Ellen", "Harbour Street", "Kestrel Yard"]
FEWEST, MOST = 20, 40
EVERY_PASSAGE = {
    "query": "Who met whom?",
    "route": "vector",
    "top_k": 1000,
    "synthesize": False,
}
CONFIG = Config(query={"max_top_k": 1000}, rerank={"enabled": False}, cache={"enabled": False})
_THE_SAME = {"TRIVIUM_QUERY__MAX_TOP_K": "1000", "TRIVIUM_RERANK__ENABLED": "false"}


class Soak:
    def __init__(self, folder, models, seed, start=None, **variables):
        self.start, self.variables = start, QUIET | _THE_SAME | variables
        self.folder, self.data, self.models = folder, folder / "data", models
        self.seed, self.random = seed, random.Random(seed)
        self.acknowledged = {}
        """Each document's text."""
        self.in_doubt = {}
        """The text, or None for a deletion, of writes that the kill left unanswered."""
        self.counts = Counter()

    def run(self, rounds):
        """Yields after each round that passes."""
        with ExitStack() as stack:
            server, http = self._start(stack)
            self._put(http, [f"first/{n}" for n in range(FEWEST)])
            for number, kind in enumerate(islice(cycle(KINDS), rounds)):
                self.random = random.Random(f"{self.seed} {number}")
                self._crash(kind, server, http, self.random.random())
                stack.close()
                server, http = self._start(stack)
                self._verify(http)
                self.counts[kind, "rounds"] += 1
                yield kind

    def _start(self, stack):
        return stack.enter_context(serving(self.data, start=self.start, **self.variables))

    def _crash(self, kind, server, http, probability):
        if kind == "reindex":  # which needs the folder to itself
            server.kill(), server.wait()
            self._interrupt(kind, ["reindex"], self._has_new_copy(), probability * 0.4)
            return
        file = self.folder / f"backups/{self.counts.total()}/backup.sqlite"
        is_killed = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(self._write_until, is_killed, kind, http)
            try:
                if kind == "backup":
                    self._interrupt(kind, ["backup", file], file.parent.exists, probability * 0.5)
                else:
                    time.sleep(probability)
            finally:
                server.kill(), is_killed.set()
            writing.result()
        self.counts[kind, "interrupted"] += kind != "backup" and bool(self.in_doubt)
        if file.exists():
            self._verify_backup(file)

    def _interrupt(self, kind, command, has_begun, delay):
        with (
            tempfile.TemporaryFile() as unread,
            running(self.data, *command, stderr=unread, start=self.start) as process,
        ):
            eventually(lambda: has_begun() or process.poll() is not None, pause=0.005)
            time.sleep(delay)
            assert not process.poll(), f"`trivium {kind}` failed."
            self.counts[kind, "interrupted"] += process.poll() is None

    def _has_new_copy(self):
        """A test of whether a reindex has written anything since now."""

        def collections():
            with closing(sqlite3.connect(self.data / "catalog.sqlite")) as catalog:
                return catalog.execute("SELECT * FROM collections ORDER BY id").fetchall()

        before = collections()
        return lambda: collections() != before

    def _write_until(self, is_killed, kind, http):
        with suppress(httpx.TransportError):
            while not is_killed.is_set():
                held = sorted(self.acknowledged)
                some = self.random.sample(held, self.random.randint(1, 5))
                if len(held) > (FEWEST if kind == "delete" else MOST):
                    self._delete(http, some[0])
                elif kind in ("add", "delete"):
                    self._put(http, [f"new/{self.random.getrandbits(32)}" for _ in some])
                else:
                    self._put(http, some, as_job=kind == "job")

    def _put(self, http, ids, as_job=False):
        self.in_doubt = {id_: self._text() for id_ in ids}
        body = {"documents": [{"id": id_, "text": text} for id_, text in self.in_doubt.items()]}
        http.post("documents", params={"background": as_job}, json=body).raise_for_status()
        self._acknowledge()

    def _delete(self, http, document_id):
        self.in_doubt = {document_id: None}
        http.delete(f"documents/{document_id}").raise_for_status()
        self._acknowledge()

    def _acknowledge(self):
        merged, self.in_doubt = self.acknowledged | self.in_doubt, {}
        self.acknowledged = {id_: text for id_, text in merged.items() if text}
        self.counts["all", "acknowledged"] += 1

    def _text(self):
        def section(number):
            first, second = self.random.sample(PEOPLE, 2)
            place, order = self.random.choice(PLACES), self.random.randrange(10**6)
            return f"## Day {number}\n\n{first} met {second} in {place} about order {order}.\n\n"

        return "".join(map(section, range(self.random.randint(1, 4))))

    def _verify(self, http):
        def statuses():
            return {job["status"] for job in http.get("jobs?limit=1000").json()["jobs"]}

        eventually(lambda: not statuses() & {"queued", "running"}, seconds=300)
        assert statuses() <= {"done"}
        listed = http.get("documents?limit=1000").json()["documents"]
        found = {d["id"]: http.get(f"documents/{d['id']}").json()["text"] for d in listed}
        for id_ in {*found, *self.acknowledged}:
            was = self.acknowledged.get(id_)
            assert found.get(id_) in (was, self.in_doubt.get(id_, was)), f"{id_} lost a write."
        self.acknowledged, self.in_doubt = found, {}
        with self._built_afresh(
            Document(id=id_, text=text) for id_, text in found.items()
        ) as fresh:
            (counts,) = fresh.stores.catalog.collections()
            assert http.get("collections").json()["collections"] == [counts.model_dump()]
            assert len(_results(fresh, EVERY_PASSAGE)[0]) == counts.passages
            for query in self._queries():
                served = http.post("query", json=query).raise_for_status().json()
                assert (served["sources"], served["paths"]) == _results(fresh, query), query

    def _verify_backup(self, file):
        """A backup that has its name is whole, although it was taken during writes."""
        with self._built_afresh(()) as restored:
            backup.restore(file, restored.stores.database, True, unwatched)
            catalog, collection = restored.stores.catalog, restored.stores.catch_up("default")
            ids = [each.id for each in catalog.documents(collection, 1000)]
            assert len(ids) >= FEWEST
            with self._built_afresh(catalog.whole_documents(collection, ids)) as fresh:
                for query in self._queries():
                    assert _results(restored, query) == _results(fresh, query), query

    def _queries(self):
        yield EVERY_PASSAGE
        for person in self.random.sample(PEOPLE, 2):
            question = f"Where did the person who met {person} in Bergen go next?"
            yield {"query": question, "route": "graph", "synthesize": False}

    @contextmanager
    def _built_afresh(self, documents):
        with (
            tempfile.TemporaryDirectory(dir=self.folder) as scratch,
            open_application(CONFIG, Path(scratch), self.models) as fresh,
        ):
            fresh.indexer.add("default", list(documents))
            yield fresh


def _results(application, query):
    response = asyncio.run(application.query(QueryRequest(**query))).model_dump(mode="json")
    return response["sources"], response["paths"]
