"""The manual's LangChain and LlamaIndex recipes."""

import asyncio

import pytest

from tests.corpus import CHAIN, FACT

ONLY_PRODUCTS = {"filter": {"metadata": {"team": "product"}}}


def test_langchain_retrieves_through_trivium(run_example, remote, capsys, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")
    names = run_example("integrations.md", "langchain_core")
    assert capsys.readouterr().out.startswith("policies/leave.md")

    chain = names["retriever"] | (lambda found: {each.metadata["document_id"] for each in found})
    assert "people/solheim.md" in asyncio.run(chain.ainvoke(CHAIN))
    (found,) = names["TriviumRetriever"](http=names["http"], options=ONLY_PRODUCTS).invoke(CHAIN)
    assert found.page_content.startswith("The Kestrel") and found.id
    with pytest.raises(RuntimeError, match="no collection named 'nope'"):
        names["TriviumRetriever"](http=names["http"], options={"collection": "nope"}).invoke(FACT)
    assert not remote.requests


def test_llamaindex_retrieves_through_trivium(run_example, remote, capsys):
    names = run_example("integrations.md", "llama_index")
    assert capsys.readouterr().out.startswith("policies/leave.md")

    nodes = asyncio.run(names["retriever"].aretrieve(CHAIN))
    assert "people/solheim.md" in {node.metadata["document_id"] for node in nodes}
    (found,) = names["TriviumRetriever"](names["http"], **ONLY_PRODUCTS).retrieve(CHAIN)
    assert (found.metadata["year"], found.text[:11]) == (2024, "The Kestrel") and found.score > 0
    with pytest.raises(RuntimeError, match="no collection named 'nope'"):
        names["TriviumRetriever"](names["http"], collection="nope").retrieve(FACT)
    assert not remote.requests
