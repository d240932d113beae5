"""LlamaIndex's default RAG on the questions of `benchmarks.answers`, with the same two models.

    python -m benchmarks.peer_answers suites/softworks --limit 8 --only multi_hop

It can't abstain, so read its answers: one that says it doesn't know is counted as wrong.
"""

import asyncio
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

import typer
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.prompts.chat_prompts import TEXT_QA_SYSTEM_PROMPT

from benchmarks.halves import half_of
from benchmarks.tables import heading, percent, row
from core.models.llm import Prompt
from eval.metrics.scores import answer_scores
from eval.suites.format import load_suite, sample
from service.app.evaluation import reply_cache
from service.config import Config
from service.wiring.models import Models

_REPLY_TOKENS = 256


class SameEncoder(BaseEmbedding):
    models: Any

    def _get_text_embedding(self, text: str) -> list[float]:
        return self.models.encoder.encode_passages([text])[0].tolist()

    def _get_query_embedding(self, query: str) -> list[float]:
        return self.models.encoder.encode_query(query).tolist()

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_query_embedding(query)


class SameLlm(CustomLLM):
    models: Any
    calls: list[Any] = []

    @property
    def metadata(self) -> LLMMetadata:
        window = self.models.llms.answer.context_tokens
        return LLMMetadata(context_window=window, num_output=_REPLY_TOKENS)

    def complete(self, prompt: str, formatted: bool = False, **_: Any) -> CompletionResponse:
        asked = Prompt(str(TEXT_QA_SYSTEM_PROMPT.content), prompt)
        self.calls.append(asyncio.run(self.models.llms.answer.complete(asked, _REPLY_TOKENS)))
        return CompletionResponse(text=self.calls[-1].text)

    def stream_complete(self, prompt: str, formatted: bool = False, **_: Any) -> Any:
        yield self.complete(prompt)


def main(folder: Path, limit: int = 1000, only: str | None = None) -> None:
    suite = load_suite(folder)
    cases = [case for case in half_of(suite.cases, development=False) if not case.is_summary]
    cases = sample([case for case in cases if only in (None, case.type)], limit)
    documents = [
        Document(text=each.text, metadata={"file_path": each.id, "title": each.title})
        for each in suite.documents
    ]
    models = Models(Config(), reply_cache=reply_cache())
    index = VectorStoreIndex.from_documents(documents, embed_model=SameEncoder(models=models))
    llm = SameLlm(models=models)
    engine, results = index.as_query_engine(llm=llm), []
    models.load()
    for case in cases:
        llm.calls.clear()
        started, answer = time.perf_counter(), str(engine.query(case.question))
        seconds = time.perf_counter() - started + sum(call.saved_ms for call in llm.calls) / 1000
        tokens = sum(call.prompt_tokens + call.completion_tokens for call in llm.calls)
        results.append((answer_scores(case, answer, None)["right"], seconds, tokens))
        print(f"{case.id} {case.answers}: {answer}", flush=True)
    right, times, bills = zip(*results, strict=True)
    heading("Questions", "Right", "Median time, s", "Tokens")
    row(len(cases), percent(mean(right)), f"{median(times):.1f}", f"{mean(bills):,.0f}")


if __name__ == "__main__":
    typer.run(main)
