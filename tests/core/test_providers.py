"""What each role sends to which server, and how providers differ."""

import asyncio
from functools import partial

import pytest
import tenacity
from pydantic import ValidationError

from core.errors import ModelError, ModelUnavailable
from core.models.llm import ModelSettings, Prompt
from core.models.prompting import object_schema
from core.models.remote.llm import RemoteLlm
from core.models.roles import LlmSettings
from tests.calls import codes
from tests.corpus import FACT
from tests.remote_model import Reply

PROMPT = Prompt("Reply with JSON.", "Ready?", object_schema(ready={"type": "boolean"}))
OWN = {"input_cost_per_token": 1, "output_cost_per_token": 2, "context_tokens": 100_000}
MAIN = OWN | {"model": "openai/a", "api_key": "secret", "headers": {"X-Team": "secret"}}


def complete(settings, calls=1, prompt=PROMPT, **options):
    async def all_calls():
        llm = RemoteLlm(ModelSettings(**settings), "llm", **options)
        return await asyncio.gather(*(llm.complete(prompt, 50) for _ in range(calls)))

    return asyncio.run(all_calls())[-1]


@pytest.mark.parametrize(
    ("role", "has_key", "has_price"),
    [
        ({"timeout_s": 5}, True, True),
        ({"model": "openai/b"}, True, False),
        ({"model": "gpt-4o"}, True, False),
        ({"model": "deepseek/deepseek-chat"}, False, False),
        ({"api_base": "http://127.0.0.1:1/v1"}, False, False),
        ({"model": "builtin"}, False, False),
    ],
)
def test_a_role_inherits_only_what_belongs_to_its_server_and_model(role, has_key, has_price):
    settings = LlmSettings(**MAIN, max_output_tokens=77, roles={"plan": role}).for_role("plan")
    sent = settings.call_arguments()
    assert (sent["api_key"] == "secret", bool(sent["extra_headers"])) == (has_key, has_key)
    assert settings.model_dump(include={*OWN}) == (OWN if has_price else dict.fromkeys(OWN))
    assert settings.max_output_tokens == 77


def test_the_providers_variable_does_not_go_to_a_roles_own_server(remote, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    other = {"model": "openai/b", "api_base": remote.url}
    main = LlmSettings(model="openai/a", roles={"plan": other}, fallback=other)
    for settings in (main.for_role("plan"), main.for_fallback()):
        complete(settings.model_dump())
    assert len(remote.requests) == 2
    assert not [each for each in remote.requests if "sk-for" in str(each["headers"])]


def test_parameters_reach_the_provider(llm, remote):
    complete(llm | {"parameters": {"reasoning_effort": "low", "top_k": 3}})
    complete({"model": "ollama_chat/a", "api_base": remote.address, "parameters": {"think": False}})
    azure = {"api_version": "2025-04-01-preview", "base_model": "azure/gpt-4o"}
    reply = complete(llm | {"model": "azure/ours", "api_base": remote.address, "parameters": azure})
    first, second, third = remote.requests
    assert (first["reasoning_effort"], first["top_k"], second["think"]) == ("low", 3, False)
    assert third["path"].endswith("api-version=2025-04-01-preview") and reply.cost_usd > 0
    with pytest.raises(ValidationError, match="max_tokens is set by Trivium"):
        ModelSettings(parameters={"max_tokens": 9})


@pytest.mark.parametrize("model", ["openai/ours", "azure/ours"])
def test_what_a_provider_refuses_is_sent_in_another_form(llm, remote, model):
    def strict(body):
        if "max_tokens" in body:
            return Reply("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", 400)
        if "temperature" in body:
            return Reply("Unsupported value: 'temperature' does not support 0.", 400)
        if body["response_format"]["type"] == "json_schema":
            return Reply("This response_format type is unavailable now", 400)
        return "{}"

    remote.script(strict)
    assert complete(llm | {"model": model, "max_concurrency": 1}, calls=2).text == "{}"
    assert len(remote.requests) == 5 and remote.requests[-1]["max_completion_tokens"] == 50


@pytest.fixture
def waits(monkeypatch):
    waited = []

    async def sleep(seconds):
        waited.append(seconds)

    monkeypatch.setattr("tenacity.AsyncRetrying", partial(tenacity.AsyncRetrying, sleep=sleep))
    return waited


def test_retries_outlast_a_limit_by_the_minute(llm, remote, waits):
    remote.script(*[Reply("slow down", 429)] * 3, "ok")
    assert complete(llm).text == "ok" and sum(waits) > 60
    remote.script(Reply("slow down", 429, {"Retry-After": 60}), "ok")
    assert complete(llm).text == "ok" and waits[3:] == [60]


def test_with_a_fallback_a_long_wait_is_not_sat_out(llm, remote, waits):
    remote.script(Reply("slow down", 429, {"Retry-After": 60}), "ok")
    with pytest.raises(ModelUnavailable):
        complete(llm, has_fallback=True)
    assert waits == []


def test_calls_wait_for_ollama_outside_their_timeout(remote):
    remote.script(Reply("ok", delay=0.1))
    complete({"model": "ollama_chat/a", "api_base": remote.address}, calls=3)
    first, second, third = (each["at"] for each in remote.requests)
    assert min(second - first, third - second) >= 0.1


def test_a_prompt_that_ollama_has_cut_is_an_error(llm, remote):
    long = Prompt("Answer.", "word " * 4500)
    remote.script(Reply("ok", usage=(4096, 1), fingerprint="fp_ollama"))
    with pytest.raises(ModelError, match=r"only 4,096 tokens.*ollama_chat/NAME"):
        complete(llm, prompt=long)
    remote.script(Reply("ok", usage=(4520, 1), fingerprint="fp_ollama"))
    assert complete(llm, prompt=long).text == "ok"


def test_a_forbidden_model_is_not_called_a_bad_key(llm, remote):
    remote.script(Reply("Project has no access to model played", 403))
    with pytest.raises(ModelError, match="no access to model") as raised:
        complete(llm)
    assert "api_key" not in str(raised.value)


def test_thoughts_with_no_opening_tag_are_never_streamed(llm, remote):
    remote.script("Is it 30?</think>28 days")
    model, pieces = RemoteLlm(ModelSettings(**llm), "llm"), []

    async def twice():
        async def on_text(piece):
            pieces.append(piece)

        for _ in range(2):
            await model.complete(Prompt("Answer.", "Ready?"), 50, on_text)

    asyncio.run(twice())
    assert "".join(pieces) == "28 days" * 2 and len(pieces) > 2


def test_a_model_that_reasons_first_has_room_to_in_every_role(open_app, ask, llm, remote):
    remote.script(Reply("<think>Hm", finish_reason="length"), "28 days [1]")
    app = open_app(llm=llm | {"max_output_tokens": 2000, "context_tokens": 32_000})
    response = ask(app, FACT, history=[{"query": "Hello?"}])
    assert {each["max_tokens"] for each in remote.requests + remote.asides} == {2000}
    assert "plan_failed" in codes(response.model_dump())
    assert "llm.max_output_tokens" in response.warnings[0].message
