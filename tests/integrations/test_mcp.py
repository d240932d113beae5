"""The tools, through the official client."""

import json
import os
from asyncio import to_thread
from contextlib import asynccontextmanager

import anyio
import httpx
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from typer.testing import CliRunner

from core.errors import FolderInUse, InvalidInput, OverQuota, TriviumError, Unauthenticated
from core.stores.folder import DataFolder
from service.app.application import open_application
from service.cli.mcp import commands
from service.config import Config, load_config
from service.http.server import Server, listen
from service.mcp.borrowing import BorrowedFolder
from service.mcp.stdio import tool_runner
from tests.calls import bearer
from tests.corpus import CHAIN, DOCUMENTS, FACT, OFF_TOPIC
from tests.processes import TRIVIUM, eventually, running
from tests.remote_model import Reply

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def connect(served):
    @asynccontextmanager
    async def connect(key="reader", url=served.url, mode="auto"):
        async with (
            httpx2.AsyncClient(headers=bearer(key), timeout=60, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client

    return connect


async def result(client, tool, **arguments):
    called = await client.call_tool(tool, arguments)
    assert not called.is_error, called.content
    assert json.loads(called.content[0].text) == called.structured_content
    return called.structured_content


async def refusal(client, tool, **arguments):
    called = await client.call_tool(tool, arguments)
    assert called.is_error
    return called.content[0].text


def documents_in(found):
    return [source["document_id"] for source in found["sources"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_search_follows_a_chain_and_calls_no_model(connect, remote, mode):
    async with connect(mode=mode) as client:
        tools = (await client.list_tools()).tools
        found = await result(client, "search", query=CHAIN, route="graph")
    assert {tool.name for tool in tools} >= {"search", "ask", "entity", "run_flow"}
    assert all(tool.description and tool.output_schema for tool in tools)
    assert "people/solheim.md" in documents_in(found)
    assert any("Ingrid Solheim" in path["via"] for path in found["paths"])
    assert not remote.requests


async def test_ask_returns_only_the_sources_that_it_cites(connect, remote):
    async with connect() as client:
        answer = await result(client, "ask", query=FACT)
        none = await result(client, "ask", query=OFF_TOPIC)
    assert (answer["answer"], answer["usage"]["llm_calls"]) == ("Staff get 28 days [1].", 3)
    assert documents_in(answer) == ["policies/leave.md"]
    assert (none["status"], none["sources"]) == ("abstained", [])
    assert none["warnings"]


def test_the_manuals_example_asks(run_example, remote, capsys):
    run_example("integrations.md", "streamable_http_client")
    assert capsys.readouterr().out == "Staff get 28 days [1].\n"


async def test_a_flow_pauses_and_its_answer_is_fetched_once_approved(served, connect, remote):
    async with connect() as client, connect("legal") as outsider:
        flows = {flow["name"]: flow for flow in (await result(client, "list_flows"))["flows"]}
        assert "min_support" in flows["reviewed"]["inputs"]
        asked = {"flow": "reviewed", "query": FACT}
        assert "'min_support'" in await refusal(client, "run_flow", **asked, inputs={"min_sup": 2})
        paused = await result(client, "run_flow", **asked, inputs={"min_support": 2})
        assert (paused["status"], paused["answer"]) == ("pending_review", None)
        with httpx.Client(base_url=served.url, headers=bearer("admin"), trust_env=False) as http:
            review = http.get(f"/runs/{paused['run_id']}").json()["review_id"]
            http.post(f"/reviews/{review}", json={"decision": "approve"})
        approved = await result(client, "get_run", run_id=paused["run_id"])
        assert "no run" in await refusal(outsider, "get_run", run_id=paused["run_id"])
    assert approved["answer"] == "Staff get 28 days [1]."
    assert documents_in(approved) == ["policies/leave.md"]


async def test_entity_says_what_it_cut_and_suggests_a_whole_name(connect):
    async with connect() as client:
        found = await result(client, "entity", name="ingrid solheim", limit=1)
        assert "Try 'Nordvik Marine'" in await refusal(client, "entity", name="Nordv")
    assert (found["name"], len(found["sources"])) == ("Ingrid Solheim", 1)
    assert found["left_out"]["sources"] == 1


async def test_a_bad_call_is_told_how_to_correct_it(connect):
    async with connect() as client:
        for arguments, cause in [
            ({"filtr": {}}, "did you mean 'filter'"),
            ({"route": "grahp"}, "did you mean 'graph'"),
            ({"query": " "}, "ask a question"),
            ({"query": "why " * 2000}, "query.max_characters"),
            ({"collection": "nope"}, "no collection named 'nope'"),
        ]:
            assert cause in await refusal(client, "search", **{"query": FACT} | arguments)
        with pytest.raises(MCPError, match="did you mean 'search'"):
            await client.call_tool("serch", {})


async def test_a_key_keeps_to_its_collections_filter_and_spend(connect, remote):
    async with connect("legal") as legal, connect("product") as product, connect("spent") as spent:
        listed = await result(legal, "list_collections")
        assert listed == {"collections": [{"name": "legal", "documents": 1}]}
        assert "90 days" in str(await result(legal, "search", query="What is the notice period?"))
        assert "no access" in await refusal(legal, "search", query=FACT, collection="default")
        assert "no access" in await refusal(legal, "entity", name="x", collection="default")
        found = await result(product, "search", query=CHAIN, route="graph")
        assert documents_in(found) == ["products/kestrel.md"]
        assert await refusal(product, "entity", name="Ingrid") == (
            "There is no entity 'Ingrid'. Try `search`."
        )
        assert "daily_tokens" in await refusal(spent, "ask", query=FACT)
    assert not remote.requests


@pytest.mark.parametrize(("key", "cause"), [("wrong", "valid key"), ("slow-mcp", "this minute")])
async def test_the_client_shows_why_it_was_turned_away(connect, key, cause):
    with pytest.RaisesGroup(pytest.RaisesExc(MCPError, match=cause), flatten_subgroups=True):
        async with connect(key) as client:
            await client.list_tools()


def test_the_endpoint_keeps_to_the_limits_of_the_others(served):
    headers = bearer("reader") | {"Content-Type": "application/json"}
    with httpx.Client(base_url=served.url, headers=headers, trust_env=False) as http:
        for body, status in [("{", 400), ("[" * 99 + "]" * 99, 422), (iter([b" " * 2**21]), 413)]:
            reply = http.post("/mcp", content=body)
            assert (reply.status_code, reply.json()["jsonrpc"]) == (status, "2.0")
        assert http.get("/mcp").status_code == 405  # which tells a client that there is no stream


async def test_a_cancelled_call_stops_the_model_and_is_recorded(served, connect, remote):
    remote.script(Reply(hangs=True))
    question = "How many unused days of leave carry over?"
    async with connect() as client, anyio.create_task_group() as calls:
        calls.start_soon(client.call_tool, "ask", {"query": question})
        assert await to_thread(remote.is_hanging.wait, 30)
        calls.cancel_scope.cancel()
    assert remote.was_hung_up_on.wait(30)
    runs = f"{served.url}/runs?limit=1"
    eventually(lambda: question in httpx.get(runs, headers=bearer("admin"), trust_env=False).text)


async def test_stdio_borrows_a_free_folder_and_goes_through_a_server_that_takes_it(
    models, tmp_path, usual_variables
):
    (tmp_path / "trivium.toml").write_text(
        '[[server.keys]]\nkey = "people"\nrole = "read"\nfilter = {metadata = {team = "people"}}'
    )
    config, data = load_config(tmp_path / "trivium.toml"), tmp_path / ".trivium"
    command = StdioServerParameters(
        command=TRIVIUM,
        args=["mcp", "--collection", "staff"],
        cwd=tmp_path,
        env=os.environ | usual_variables | {"TRIVIUM_API_KEY": "people"},
    )
    unreadable = []

    async def note(message):
        unreadable.extend([message] * isinstance(message, Exception))

    async with Client(command, mode="legacy", message_handler=note) as client:
        assert (await client.list_tools()).tools and not data.exists()
        with open_application(config, data, models) as application:
            application.indexer.add("staff", DOCUMENTS)
        alone = await result(client, "ask", query=FACT)
        with (
            listen("127.0.0.1", 0, config.server) as listener,
            open_application(config, data, models) as application,
            Server(application, listener),
        ):
            assert "still loading" in await refusal(client, "search", query=FACT)
            application.warm_up()
            forwarded = await result(client, "search", query=CHAIN)
        after = await result(client, "search", query=CHAIN)
    assert "28" in alone["answer"]
    assert set(documents_in(forwarded)) == {"people/solheim.md", "policies/leave.md"}
    assert after["sources"] == forwarded["sources"]
    assert not unreadable


async def test_a_borrowed_folder_asks_for_a_key_and_is_given_back(models, tmp_path):
    keys = [
        {"key_env": "ANOTHERS_KEY", "role": "admin"},
        {"key": "mine", "role": "read", "requests_per_minute": 2},
    ]
    folder = BorrowedFolder(Config(server={"keys": keys}), tmp_path, models)
    with pytest.raises(Unauthenticated, match="TRIVIUM_API_KEY"):
        await folder.access("").__aenter__()
    async with folder.access("mine") as first:
        async with folder.access("mine") as second:
            assert second.application is first.application
        assert first.application.stores.catalog.collections() == []
    other = DataFolder(tmp_path)
    other.acquire()
    other.release()
    with pytest.raises(OverQuota):
        await folder.access("mine").__aenter__()


async def test_a_server_named_by_url_says_why_a_call_failed(served, remote, tmp_path):
    for url, key, cause in [
        (served.url, "", "valid key"),
        (served.url, "legal", "no access"),
        (remote.address, "", "not as Trivium does"),
        ("localhost", "", "can't be reached"),
    ]:
        remote.script(Reply(status=404))
        run_tool = tool_runner(Config(), tmp_path, url, key, "default")
        with pytest.raises(TriviumError, match=cause):
            await run_tool("search", {"query": FACT})


async def test_the_command_serves_http_too(connect, forks, tmp_path):
    with running(tmp_path, "mcp", "--http", "--port", "0", start=forks.start) as process:
        url = process.stdout.readline().split()[3].removesuffix("/mcp.")
        async with connect(url=url) as client:
            assert await result(client, "list_collections") == {"collections": []}
        again = CliRunner().invoke(commands, ["--http"], env={"TRIVIUM_DATA_DIR": str(tmp_path)})
    assert isinstance(again.exception, FolderInUse) and f"{url}/mcp" in str(again.exception)


@pytest.mark.parametrize("flags", [["--port", "1"], ["--http", "--collection", "a"]])
def test_a_flag_of_the_other_transport_is_refused(flags):
    assert isinstance(CliRunner().invoke(commands, flags).exception, InvalidInput)
