"""How many of a corpus's known topics an answer to "what are the main themes?" cites.

python -m benchmarks.themes suites/squad2

A topic is a title that the suite's documents share.
"""

import asyncio
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks.tables import heading, row
from core.records.documents import DEFAULT_COLLECTION
from core.text.terms import estimate_tokens
from eval.suites.format import load_suite
from router.contracts.request import QueryRequest
from router.contracts.response import Source
from service.app.application import open_application
from service.config import Config, data_folder
from service.wiring.models import Models

QUESTION = "What are the main themes?"


def main(folder: Path) -> None:
    suite, models = load_suite(folder), Models(Config())
    topics = {document.id: document.title for document in suite.documents}
    untitled = [document.model_copy(update={"title": ""}) for document in suite.documents]

    def covered(sources: list[Source]) -> str:
        return f"{len({topics[each.document_id] for each in sources})} of {len({*topics.values()})}"

    heading("Corpus", "Tokens", "`global`", "`vector`, with passages of as many tokens")
    for label, corpus in {"titled": suite, "untitled": replace(suite, documents=untitled)}.items():
        data = data_folder() / "benchmarks" / f"themes-{suite.name}-{label}"
        with open_application(Config(), data, models) as app, asyncio.Runner() as loop:
            app.indexer.mirror(DEFAULT_COLLECTION, corpus.documents)
            answer = loop.run(app.engine.query(QueryRequest(query=QUESTION)))
            assert answer.route == "global" and answer.answer
            search = QueryRequest(query=QUESTION, route="vector", top_k=100, synthesize=False)
            room = tokens = estimate_tokens(answer.answer)
            ranked = loop.run(app.engine.query(search)).sources
            fitting = [each for each in ranked if (room := room - estimate_tokens(each.text)) >= 0]
            row(label, tokens, covered([s for s in answer.sources if s.cited]), covered(fitting))


if __name__ == "__main__":
    typer.run(main)
