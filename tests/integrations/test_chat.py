"""OpenAI's routes, through its SDK."""

import json
import socket
from threading import Event

import httpx
import httpx2
import openai
import pytest
from markdown_it import MarkdownIt

from service.http.chat.request import ChatRequest
from tests.calls import bearer, codes
from tests.corpus import CHAIN, FACT, OFF_TOPIC
from tests.integrations.pages import block
from tests.remote_model import Reply

LEASE = "What is the notice period for the warehouse lease?"


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture(scope="module")
def sdk(served):
    with httpx2.Client(trust_env=False) as http:
        yield openai.OpenAI(base_url=f"{served.url}/v1", api_key="reader", http_client=http)


@pytest.fixture
def chat(sdk, remote):
    def chat(question=FACT, key="reader", **fields):
        client = sdk.with_options(api_key=key, max_retries=0)
        fields = {"model": "default", "messages": [user(question)]} | fields
        return client.chat.completions.create(**fields)

    return chat


@pytest.fixture
def opens_at_once(monkeypatch):
    monkeypatch.setattr("service.http.chat.routes._STREAM_OPENS_AFTER_S", 0)


def text_of(chunks):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def test_the_manuals_example_prints_what_it_shows(run_example, remote, capsys):
    reply = run_example("integrations.md", "OpenAI(")["reply"]
    assert capsys.readouterr().out == block("integrations.md", "", "Sources:")
    openai.types.chat.ChatCompletion.model_validate(reply.to_dict())
    assert (reply.usage.prompt_tokens, reply.usage.total_tokens) == (113, 120)
    assert {source["metadata"]["team"] for source in reply.trivium["sources"]} == {"people"}


def test_the_models_are_the_collections_that_the_key_may_read(sdk):
    assert {model.id for model in sdk.models.list()} >= {"default", "legal"}
    legal = sdk.with_options(api_key="legal").models
    assert legal.list().data == [legal.retrieve("legal")]
    with pytest.raises(openai.PermissionDeniedError):
        legal.retrieve("default")


def test_what_a_front_end_sends_is_taken_and_what_had_no_effect_is_named(chat, remote):
    messages = [
        {"role": "system", "content": "Talk like a pirate."},
        user([{"type": "text", "text": FACT}]) | {"name": "mara"},
        {"role": "assistant", "content": ""},
    ]
    tools = [{"type": "function", "function": {"name": "weather"}}]
    extra = {"top_k": 0, "chat_id": "7", "logit_bias": None, "route": None}
    reply = chat(
        messages=messages, temperature=0.7, n=1, tools=tools, tool_choice="auto", extra_body=extra
    )
    assert reply.trivium["status"] == "answered" and "pirate" not in remote.prompts[0]
    assert codes(reply.trivium) >= {"instructions_ignored", "fields_ignored"}
    assert "'chat_id', 'temperature', 'tools', 'top_k'." in reply.trivium["warnings"][-1]["message"]


def test_none_of_the_sdks_fields_is_taken_for_a_typo(chat):
    names = openai.types.chat.completion_create_params.CompletionCreateParamsBase.__annotations__
    formal = {"n", "tool_choice", "function_call", "response_format", "modalities", "logprobs"}
    others = names.keys() - formal - {"model", "messages", "stream_options"}
    assert chat(extra_body=dict.fromkeys(others, 1)).trivium["status"] == "answered"


def test_extra_fields_steer_the_query(chat):
    reply = chat(CHAIN, extra_body={"route": "vector", "passages": 2})
    assert (reply.trivium["route"], len(reply.trivium["sources"])) == ("vector", 2)
    sources = chat(CHAIN, key="product", extra_body={"route": "graph"}).trivium["sources"]
    assert [source["document_id"] for source in sources] == ["products/kestrel.md"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"n": 2}, "one answer"),
        ({"tool_choice": "required"}, "calls no tools"),
        ({"response_format": {"type": "json_object"}}, "plain text"),
        ({"messages": []}, "at least 1"),
        ({"messages": [user(5)]}, "messages.0.content: must be text"),
        ({"messages": [user(" ")]}, "ask a question"),
        ({"messages": [user(FACT), {"role": "assistant", "content": "It"}]}, "can't continue"),
        ({"messages": [user([{"type": "image_url", "image_url": {}}])]}, "only text"),
        ({"extra_body": {"filters": {}}}, "did you mean 'filter'"),
        ({"extra_body": {"filter": {"team": "legal"}}}, "unknown key 'team'"),
        ({"extra_body": {"collection": "legal"}}, "goes in `model`"),
        ({"extra_body": {"route": "grahp"}}, "did you mean 'graph'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(chat, remote, fields, cause):
    with pytest.raises(openai.BadRequestError) as caught:
        chat(**fields)
    assert cause in caught.value.body["message"] and caught.value.type == "invalid_request_error"
    assert not remote.requests


def test_a_follow_up_is_resolved_against_the_earlier_messages(sdk, http):
    completions = sdk.with_options(base_url=str(http.base_url.join("v1"))).chat.completions
    messages = [{"role": "assistant", "content": "Hello!"}, user("Who founded Nordvik Marine?")]
    messages.append(completions.create(model="default", messages=messages).choices[0].message)
    reply = completions.create(model="default", messages=[*messages, user("Where was she born?")])
    assert reply.trivium["resolved_query"] == "Where was Ingrid Solheim born?"
    assert "Tromsø" in reply.choices[0].message.content


def test_a_long_history_keeps_its_last_turns_and_only_their_answers():
    replies = ["Yes [1].\n\nNote: Cut.\n\nSources:\n\n- [1] a.md", "x" * 5000]
    replies.append("I can't answer that from these documents. Nothing is related.")
    messages = [user(f"Question {number}?") for number in range(30)]
    for reply in replies:
        messages += [user("Why?"), {"role": "assistant", "content": reply}]
    query, warnings = ChatRequest(model="default", messages=[*messages, user(FACT)]).as_query()
    assert (len(query.history), query.history[0].query) == (20, "Question 13?")
    assert [turn.answer for turn in query.history[-4:]] == [None, "Yes [1].", "x" * 4000, None]
    assert [warning.code for warning in warnings] == ["history_cut"]


def test_a_draft_that_awaits_review_is_not_streamed(chat):
    chunks = list(chat(stream=True, extra_body={"flow": "reviewed", "inputs": {"min_support": 2}}))
    run_id = chunks[-1].trivium["run_id"]
    assert text_of(chunks) == f"This answer is waiting for a review. Its run is {run_id}."


def test_an_abstention_is_a_sentence_that_says_why(chat):
    assert chat(OFF_TOPIC).choices[0].message.content == (
        "I can't answer that from these documents. "
        "Nothing in the documents is related to the question."
    )


def test_a_cut_answer_says_so(chat, remote):
    remote.script(Reply("Staff get 28 days [1] of", finish_reason="length"))
    (choice,) = chat().choices
    assert choice.finish_reason == "length" and "\n\nNote: " in choice.message.content


def test_a_documents_markup_stays_text_and_its_url_is_a_citation(chat, remote):
    remote.script(r"The notice period is 90 days [1]. ![a](//a.test/a) \\<img src=//a.test/b>")
    message = chat(LEASE, model="legal").choices[0].message
    page = MarkdownIt().render(message.content)
    assert not any(tag in page for tag in ("<img", "<b>", "<h1", "<code"))
    assert "Lease ![x](https://a.test/x.png) # &lt;b&gt;2026" in page
    (link,) = [each.url_citation for each in message.annotations]
    assert link.url == "https://wiki.test/lease"
    assert message.content[link.start_index : link.end_index].startswith("[1] Lease")


def test_a_stream_adds_up_to_the_whole_reply_and_ends_with_usage(sdk, chat, remote):
    remote.script("The notice period is 90 days [1].")
    asked = {"model": "legal", "messages": [user(LEASE)]}
    with sdk.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    whole = chat(**asked)
    for part in ("role", "content", "annotations"):
        assert getattr(streamed.choices[0].message, part) == getattr(whole.choices[0].message, part)
    assert (streamed.usage, streamed.choices[0].finish_reason) == (whole.usage, "stop")


def test_a_stream_holds_no_text_from_a_route_that_was_left(chat, remote, opens_at_once):
    may_reply = Event()
    remote.script(Reply("Purple elephants [1].", wait_for=may_reply), "Staff get 28 days [1].")
    stream = chat(stream=True)
    assert next(stream).choices[0].delta.role == "assistant"
    may_reply.set()
    chunks = list(stream)
    assert text_of(chunks).startswith("Staff get 28 days [1].\n")
    assert len(chunks[-1].trivium["routing"]["attempts"]) == 2 and chunks[-1].usage is None


def test_a_failing_model_is_not_paid_for_again_by_the_sdk(sdk, remote):
    remote.script(Reply("No.", status=400))
    with pytest.raises(openai.InternalServerError) as caught:
        sdk.chat.completions.create(model="default", messages=[user(FACT)], stream=True)
    assert (caught.value.status_code, len(remote.requests)) == (502, 1)
    assert caught.value.body["run_id"]


def test_an_error_in_an_open_stream_is_raised_by_the_sdk(chat, remote, opens_at_once):
    remote.script(Reply("No.", status=400))
    stream = chat(stream=True)
    with pytest.raises(openai.APIError) as caught:
        list(stream)
    assert caught.value.type == "server_error"


@pytest.mark.parametrize("how", ["whole", "unopened stream", "open stream"])
def test_a_caller_who_leaves_stops_the_model(served, remote, request, how):
    if how == "open stream":
        request.getfixturevalue("opens_at_once")
    remote.script(Reply(hangs=True))
    body = json.dumps({"model": "default", "messages": [user(FACT)], "stream": how != "whole"})
    head = "Host: localhost\r\nAuthorization: Bearer reader\r\nContent-Type: application/json"
    with socket.create_connection(("127.0.0.1", httpx.URL(served.url).port)) as connection:
        connection.sendall(
            f"POST /v1/chat/completions HTTP/1.1\r\n{head}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        assert remote.is_hanging.wait(30)
    assert remote.was_hung_up_on.wait(30)


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"key": "wrong"}, 401, "invalid_api_key", "valid key"),
        ({"key": "legal"}, 403, None, "no access"),
        ({"model": "gpt-4o"}, 404, "model_not_found", "There are: default"),
        ({"extra_body": {"flow": "reserch"}}, 404, None, "did you mean 'research'"),
        ({"question": "why " * 2000}, 413, "request_too_large", "query.max_characters"),
        ({"question": "why " * 2**18}, 413, "request_too_large", "server.max_query_bytes"),
        ({"key": "spent", "stream": True}, 429, "rate_limit_exceeded", "daily_tokens"),
    ],
)
def test_errors_have_openais_shape(chat, fields, status, code, cause):
    with pytest.raises(openai.APIStatusError) as caught:
        chat(**fields)
    assert (caught.value.status_code, caught.value.code) == (status, code)
    assert cause in caught.value.body["message"]


def test_a_key_past_its_rate_is_told_when_to_come_back(chat):
    chat(key="slow-chat")
    with pytest.raises(openai.RateLimitError) as caught:
        chat(key="slow-chat")
    assert int(caught.value.response.headers["retry-after"]) > 0
    assert "x-should-retry" not in caught.value.response.headers


def test_a_server_that_is_starting_or_full_says_so_in_openais_shape(
    sdk, open_app, serve, llm, remote
):
    application = open_app(llm=llm, server={"max_requests": 1})
    url = serve(application, ready=False).base_url.join("v1")
    client = sdk.with_options(base_url=str(url), max_retries=0)
    with pytest.raises(openai.InternalServerError, match="still loading"):
        client.models.list()
    application.warm_up()
    remote.script(Reply(hangs=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("service.http.chat.routes._STREAM_OPENS_AFTER_S", 0)
        stream = client.chat.completions.create(model="default", messages=[user(FACT)], stream=True)
    with stream, pytest.raises(openai.InternalServerError, match="max_requests") as caught:
        assert remote.is_hanging.wait(30)
        client.models.list()
    assert (caught.value.status_code, caught.value.type) == (503, "server_error")


def test_a_browser_may_send_the_sdks_headers(served, sdk):
    sent = ",".join(
        name.lower() for name in sdk.models.with_raw_response.list().http_request.headers
    )
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": sent}
    with httpx.Client(headers={"Origin": "https://chat.test"}, trust_env=False) as browser:
        preflight = browser.options(f"{served.url}/v1/chat/completions", headers=asking)
        refused = browser.get(f"{served.url}/v1/models", headers=bearer("wrong"))
    assert "x-stainless-lang" in preflight.headers["access-control-allow-headers"]
    assert refused.headers["access-control-allow-origin"] == "https://chat.test"
