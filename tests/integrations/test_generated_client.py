"""A client generated from the schema by the manual's command, and used unedited."""

import json
import os
import subprocess
import sys
from importlib import import_module
from io import BytesIO
from pathlib import Path

import httpx
import pytest

from tests.calls import bearer
from tests.corpus import CHAIN, FACT
from tests.integrations.pages import block
from tests.processes import eventually


class Generated:
    def __init__(self, url, schema):
        self.operations = [each for path in schema["paths"].values() for each in path.values()]
        self.models = import_module("trivium_client.models")
        self.client = import_module("trivium_client").AuthenticatedClient(
            url, "admin", raise_on_unexpected_status=True, httpx_args={"trust_env": False}
        )

    def module(self, name):
        (tag,) = [each["tags"][0] for each in self.operations if each["operationId"] == name]
        return import_module(f"trivium_client.api.{tag}.{name}")

    def __call__(self, name, *arguments, **named):
        return self.module(name).sync(*arguments, client=self.client, **named)


@pytest.fixture(scope="module")
def api(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    fetch, generate = block("integrations.md", "sh", "openapi.json").splitlines()
    assert "/openapi.json" in fetch
    schema = httpx.get(f"{served.url}/openapi.json", headers=bearer("reader"), trust_env=False)
    (folder / "openapi.json").write_bytes(schema.content)
    uv, *arguments = generate.split()
    command = [Path(sys.executable).with_name(uv), *arguments, "--fail-on-warning"]
    alone = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run = subprocess.run(command, cwd=folder, env=alone, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield Generated(served.url, schema.json())


def test_each_route_has_a_module_of_its_own(api):
    names = [each["operationId"] for each in api.operations]
    assert len(names) == len(set(names))
    assert all(api.module(name).asyncio for name in names)


def test_the_manuals_example_uploads_and_asks(api, run_example, remote, capsys):
    run_example("integrations.md", "trivium_client")
    assert capsys.readouterr().out == "Staff get 28 days [1].\n"
    assert api("get_document", "policies/leave.md", collection="hr").metadata["year"] == 2026
    assert api("delete_collection", "hr").name == "hr"


def test_documents_are_added_read_and_deleted_by_any_id(api):
    m, odd = api.models, "../a b/50%/é?#.md"
    documents = [m.Document("Left without an id."), m.Document("Oddly named.", id=odd)]
    added = api("add_documents", body=m.NewDocuments(documents, collection="odd"))
    listed = api("list_documents", collection="odd")
    assert {each.id for each in listed.documents} == {*added.ids} and added.added == 2
    assert api("get_document", odd, collection="odd").text == "Oddly named."
    assert api("delete_document", odd, collection="odd").id == odd
    assert api("get_document", odd, collection="odd").status == 404
    api("delete_collection", "odd")


def test_an_upload_in_the_background_is_a_job(api):
    file = import_module("trivium_client.types").File
    files = [file(BytesIO("Café".encode("cp1252")), name) for name in ("a/b.txt", "c.txt")]
    upload = api.models.Upload(files, collection="later", encoding="cp1252")
    job = api("upload_files", body=upload, background=True)
    eventually(lambda: api("get_job", job.id).status == "done")
    assert api("list_jobs", collection="later").jobs[0].result.ids == ["a/b.txt", "c.txt"]
    assert api("get_document", "a/b.txt", collection="later").text == "Café"
    api("delete_collection", "later")


def test_every_kind_of_filter_is_sent_and_read_back(api):
    m = api.models
    metadata = m.FilterMetadata()
    metadata["team"] = m.OneOf(["product", "sales"])
    metadata["year"] = m.Between(lte=2024)
    metadata["tags"] = "boats"
    asked = m.QueryRequest(CHAIN, synthesize=False, filter_=m.Filter(metadata=metadata))
    reply = api("query", body=asked)
    assert [source.document_id for source in reply.sources] == ["products/kestrel.md"]
    assert api("get_run", reply.run_id).request.filter_.metadata["team"].in_ == ["product", "sales"]


def test_a_computed_answer_and_a_chat_are_read(api, remote):
    m = api.models
    counted = m.QueryRequest("How many tickets are there?", route=m.QueryRequestRoute.FACTS)
    assert api("query", body=counted).computation.values == [3]
    chat = m.ChatRequest("default", [m.ChatMessage(m.ChatMessageRole.USER, FACT)])
    assert api("complete_chat", body=chat).trivium.answer == "Staff get 28 days [1]."


def test_a_flow_is_run_reviewed_and_given_feedback(api, remote):
    m = api.models
    inputs = m.QueryRequestInputs.from_dict({"min_support": 2})
    paused = api("query", body=m.QueryRequest(FACT, flow="reviewed", inputs=inputs))
    assert paused.review_id in [review.id for review in api("list_reviews").reviews]
    done = api("decide_review", paused.review_id, body=m.Ruling(m.RulingDecision.APPROVE))
    assert done.answer == "Staff get 28 days [1]."
    api("give_feedback", done.run_id, body=m.Opinion(m.OpinionVerdict.REJECTED))
    run = api("get_run", done.run_id)
    assert run.feedback.verdict == "rejected" and run.steps


def test_errors_are_typed(api):
    problem = api("query", body=api.models.QueryRequest(" "))
    assert isinstance(problem, api.models.Problem) and "ask a question" in problem.detail
    assert api("get_model", "nope").error.code == "model_not_found"


def test_every_reading_route_gives_what_the_server_sent(api):
    needed = {
        "get_entity": {"id": "Ingrid Solheim"},
        "get_path": {"start": "Kestrel", "end": "Ingrid Solheim"},
        "get_flow": {"name": "research"},
        "list_origins": {"path": "ops"},
    }
    for operation in api.operations:
        name = operation["operationId"]
        takes_some = any(each.get("required") for each in operation.get("parameters", ()))
        if "requestBody" in operation or (takes_some and name not in needed):
            continue
        reply = api.module(name).sync_detailed(client=api.client, **needed.get(name, {}))
        assert reply.status_code == 200, name
        if isinstance(reply.parsed, str):
            assert reply.parsed == reply.content.decode()
        else:
            assert reply.parsed.to_dict().keys() == json.loads(reply.content).keys(), name


def test_graphml_is_also_served_as_the_plain_xml_that_the_schema_offers(api):
    reply = api.client.get_httpx_client().get("/graph", headers={"Accept": "text/xml"})
    assert reply.headers["content-type"].startswith("text/xml") and "<graphml" in reply.text
