"""Several workers behave as one server."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from core.errors import Overloaded
from core.models.llm import Prompt
from service.app.logs import during_run
from service.config import Config
from service.http.workers.channel import Channel
from service.http.workers.model_calls import ForwardedModels, ModelHost
from service.wiring.models import Models
from tests import played
from tests.calls import bearer, events, problem
from tests.corpus import CHAIN, DOCUMENTS, FACT
from tests.processes import QUIET, SMALLEST_LLM, eventually, serving
from tests.remote_model import RemoteModel, Reply

KEYS = [
    {"key": "admin", "role": "admin"},
    {"key": "slow", "role": "read", "requests_per_minute": 2},
    # Each covers one call at a time, at 16 tokens of a dollar each.
    *(
        {"name": name, "key": name, "role": "read", "daily_cost_usd": 31}
        for name in ("thrifty", "unlucky")
    ),
]
REJECT = {"decision": "reject", "note": "Give the unit."}
AFRESH = {"query": FACT, "cache": False}


@dataclass
class Running:
    primary: psutil.Process
    http: httpx.Client
    model: RemoteModel
    config_file: Path

    @property
    def workers(self):
        children = self.primary.children()
        return sorted(
            (p for p in children if "spawn_main" in str(p.cmdline())), key=lambda p: p.pid
        )

    @contextmanager
    def only(self, worker):
        """The others are paused, so that this one takes the requests."""
        others = [each for each in self.workers if each != worker]
        for each in others:
            each.suspend()
        eventually(lambda: all(each.status() == "stopped" for each in others), pause=0.005)
        try:
            yield self.http
        finally:
            for each in others:
                each.resume()

    def on_each(self, method, path, **options):
        responses = []
        for worker in self.workers:
            with self.only(worker) as http:
                responses.append(http.request(method, path, **options))
        return responses

    def waiting_for_model(self, worker, pool, path, **options):
        with self.only(worker) as http:
            pending = pool.submit(http.post, path, **options)
            eventually(lambda: self.model.requests or pending.done())
        assert not pending.done(), pending.result().text
        return pending

    def metric(self, name):
        found = re.findall(rf"^trivium_{name} (\S+)", self.http.get("/metrics").text, re.M)
        return sum(map(float, found))


@contextmanager
def started(folder, forks, **variables):
    (file := folder / "trivium.toml").touch()
    with RemoteModel() as model:
        variables |= QUIET | {
            "TRIVIUM_CONFIG": str(file),
            "TRIVIUM_SERVER__WORKERS": "2",
            "TRIVIUM_SERVER__KEYS": json.dumps(KEYS),
            "TRIVIUM_CACHE__ENABLED": "true",
            "TRIVIUM_RERANK__ENABLED": "false",
            "TRIVIUM_LLM__MODEL": "openai/played",
            "TRIVIUM_LLM__API_BASE": model.url,
            "TRIVIUM_LLM__API_KEY": "x",
            "TRIVIUM_LLM__MAX_OUTPUT_TOKENS": "16",
            "TRIVIUM_LLM__INPUT_COST_PER_TOKEN": "0",
            "TRIVIUM_LLM__OUTPUT_COST_PER_TOKEN": "1",
        }
        with serving(folder / "data", start=forks.start, **variables) as (process, http):
            http.headers = bearer("admin") | {"Connection": "close"}
            documents = [each.model_dump() for each in DOCUMENTS]
            http.post("/documents", json={"documents": documents}).raise_for_status()
            yield Running(psutil.Process(process.pid), http, model, file)
        model.shutdown()


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, forks, encoder):
    """With a limit on calls in flight, the primary makes them."""
    folder = tmp_path_factory.mktemp("workers")
    with started(folder, forks, TRIVIUM_LLM__MAX_CONCURRENCY="8") as server:
        yield server
        workers = server.workers
    eventually(lambda: all(map(has_ended, workers)))  # with the primary, which was killed


def has_ended(process):
    try:
        return process.status() == "zombie"
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def server(shared_server):
    shared_server.model.script(played.reply)
    return shared_server


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


def check_one_sees_what_another_did(server):
    question = {"query": "When does the canteen open?"}
    for hour, (writer, reader) in (("noon", server.workers), ("one", server.workers[::-1])):
        document = {"id": "canteen", "text": f"The canteen opens at {hour}."}
        with server.only(writer) as http:
            http.post("/documents", json={"documents": [document]}).raise_for_status()
        with server.only(reader) as http:
            *deltas, (_, first) = events(http, **question)[2:]
        assert "".join(delta["text"] for _, delta in deltas) == first["answer"]
        assert hour in first["answer"] and first["usage"]["llm_calls"] and not first["cached"]
        with server.only(writer) as http:
            assert http.post("/query", json=question).json()["cached"]["run_id"] == first["run_id"]


def test_writes_answers_and_counts_are_seen_by_every_worker(server):
    before = server.metric("queries_total{.*}")
    check_one_sees_what_another_did(server)
    assert server.metric("queries_total{.*}") == before + 4
    assert [each.status_code for each in server.on_each("GET", "/health")] == [200, 200]


@pytest.mark.servers
def test_workers_run_on_postgres(tmp_path, forks, stores_on, encoder):
    stores = {f"TRIVIUM_STORES__{k.upper()}": str(v) for k, v in stores_on("postgres").items()}
    with started(tmp_path, forks, **stores) as server:
        server.model.script(played.reply)
        check_one_sees_what_another_did(server)


def test_a_keys_rate_holds_over_all_workers(server):
    responses = [r for _ in range(2) for r in server.on_each("GET", "/key", headers=bearer("slow"))]
    assert [each.status_code for each in responses] == [200, 200, 429, 429]


def test_what_one_worker_has_set_aside_another_cannot_spend(server, pool):
    release, (first, second) = threading.Event(), server.workers
    server.model.script(Reply("28 days [1]", wait_for=release))
    asked = {"json": AFRESH, "headers": bearer("thrifty")}
    pending = server.waiting_for_model(first, pool, "/query", **asked)
    with server.only(second) as http:
        assert "set aside" in problem(http.post("/query", **asked), 429)
        assert server.metric("http_in_flight") == 1
    release.set()
    assert pending.result().json()["answer"]
    with server.only(second) as http:
        assert http.post("/query", **asked).json()["answer"]


def test_a_review_is_decided_and_paid_for_once(server, pool):
    release, (first, second) = threading.Event(), server.workers
    asked = {"query": FACT, "flow": "reviewed", "inputs": {"min_support": 2}}
    path = f"/reviews/{server.http.post('/query', json=asked).json()['review_id']}"
    server.model.script(Reply("28 working days [1]", wait_for=release))
    pending = server.waiting_for_model(first, pool, path, json=REJECT)
    with server.only(second) as http:
        assert "being applied" in problem(http.post(path, json=REJECT), 409)
    release.set()
    assert pending.result().is_success and len(server.model.requests) == 1


def test_thresholds_reach_every_worker_even_if_the_file_then_goes_bad(server):
    def in_force():
        return [r.json()["current"]["min_support"] for r in server.on_each("GET", "/thresholds")]

    with server.only(server.workers[0]) as http:
        http.post("/thresholds", json={"thresholds": {"min_support": 0.4}}).raise_for_status()
    server.config_file.write_text("[routing")
    assert in_force() == [0.4, 0.4]
    server.config_file.write_text("")
    assert in_force() == [0.5, 0.5]


def test_a_models_failure_a_deadline_and_a_hang_up_cross_to_the_primary(server):
    server.model.script(Reply("no", status=400))
    problem(server.http.post("/query", json=AFRESH), 502)
    server.model.script(Reply(hangs=True))
    problem(server.http.post("/query", json=AFRESH | {"budget": {"timeout_s": 1}}), 504)
    server.model.script(Reply("28 days", hangs=True))
    with server.http.stream("POST", "/query", json=AFRESH | {"stream": True}) as response:
        lines = response.iter_lines()
        run_id = next(filter(None, (re.search(r"\w{32}", line) for line in lines)))[0]
        assert server.model.is_hanging.wait(30)
    assert server.model.was_hung_up_on.wait(30)
    run = eventually(lambda: (found := server.http.get(f"/runs/{run_id}")).is_success and found)
    assert run.json()["usage"]["llm_calls"] == len(server.model.asides) + 1


def test_a_worker_that_dies_gives_everything_back_and_is_replaced(server, pool):
    server.model.script(Reply(hangs=True))
    victim, asked = server.workers[0], {"json": AFRESH, "headers": bearer("unlucky")}
    pending = server.waiting_for_model(victim, pool, "/query", **asked)
    victim.kill()
    assert isinstance(pending.exception(), httpx.TransportError)
    assert server.model.was_hung_up_on.wait(30)
    eventually(lambda: not victim.is_running() and len(server.workers) == 2)
    server.model.script(played.reply)
    assert server.metric("http_in_flight") == 0
    assert all(each.json()["answer"] for each in server.on_each("POST", "/query", **asked))


def test_one_local_model_and_its_queue_serve_every_worker(tmp_path_factory, cleanup):
    config = Config(llm={"model": SMALLEST_LLM["TRIVIUM_LLM__MODEL"], "max_waiting": 0})
    channel, own = Channel(tmp_path_factory.mktemp("c")), Models(config)
    cleanup.enter_context(channel.offering({"models": (host := ModelHost(own, channel))}))
    one, other = (ForwardedModels(config, channel).llms.answer for _ in range(2))
    prompt, pieces, bills = Prompt("Answer briefly.", CHAIN), asyncio.Queue(), []

    async def call(llm, run_id, most=4):
        with during_run(run_id):
            return await llm.complete(prompt, most, pieces.put, bills.append)

    async def scenario():
        async with await host.listen():
            with during_run("first"):
                async with one.reserved():
                    within = await call(one, "first")
                    with pytest.raises(Overloaded) as refusal:
                        await asyncio.create_task(call(other, "second"), context=Context())
            assert refusal.value.wait_s and within == await call(own.llms.answer, None)
            while not pieces.empty():
                pieces.get_nowait()
            long = asyncio.create_task(call(other, "third", 500))
            await pieces.get()
            long.cancel()
            await asyncio.wait([long])
            assert len(bills) == 3 and 0 < bills[-1].completion_tokens < 500
            assert await call(one, "fourth") == within

    asyncio.run(scenario())
    assert one.count_tokens(CHAIN) == own.llms.answer.count_tokens(CHAIN)
