"""`POST /verify` on answers that are known to be supported or not, with the built-in model.

    python -m benchmarks.verifying suites/guidebook
    python -m benchmarks.verifying suites/ragtruth --limit 40

A guidebook answer is checked against the whole of its question's supporting pages.
"""

import asyncio
import random
from pathlib import Path

import typer
from pydantic import BaseModel

from benchmarks.halves import half_of
from benchmarks.tables import heading, percent, row
from core.models.budget import Budget, BudgetedLlm
from core.text.files import parse_jsonl, read_text
from eval.metrics.statistics import auroc
from router.contracts.verification import VerifyRequest
from router.pipeline.verification import verification
from router.verify.llm import LlmVerifier
from service.app.evaluation import reply_cache
from service.config import Config
from service.wiring.models import Models


class Labelled(BaseModel):
    question: str
    answer: str
    supported: bool
    passages: list[str] = []
    supporting: list[str] = []


def load(folder: Path, development: bool) -> list[Labelled]:
    """Answers to one question stay in one half."""
    file = next(path for name in ("claims", "pairs") if (path := folder / f"{name}.jsonl").exists())
    cases = list(parse_jsonl(read_text(file), str(file), Labelled))
    asked = folder / "questions.jsonl"
    order = parse_jsonl(read_text(asked), str(asked), _Question) if asked.exists() else cases
    half = {*half_of([*dict.fromkeys(each.question for each in order)], development)}
    for case in cases:
        case.passages += [read_text(folder / "corpus" / page) for page in case.supporting]
    random.Random(0).shuffle(cases)
    return [case for case in cases if case.question in half]


class _Question(BaseModel):
    question: str


async def measure(cases: list[Labelled], verbose: bool) -> None:
    models = Models(Config(), reply_cache=reply_cache())
    verifier, verdicts = LlmVerifier(models.cross_encoder), []
    llm = BudgetedLlm(models.llms.verify, Budget())
    for case in cases:
        request = VerifyRequest.model_construct(
            query=case.question, answer=case.answer, passages=case.passages
        )
        verdicts.append(await verification(request, verifier, llm, []))
        if verbose and verdicts[-1].supported != case.supported:
            print(case.supported, [(claim.support, claim.text) for claim in verdicts[-1].claims])
    pairs = [(case.supported, each.supported) for case, each in zip(cases, verdicts, strict=True)]
    kept, lost = pairs.count((True, True)), pairs.count((True, False))
    caught, missed = pairs.count((False, False)), pairs.count((False, True))
    area = auroc([each.support for each in verdicts], [case.supported for case in cases])
    heading("Good kept", "Wrong caught", "F1 on the unsupported", "AUROC")
    f1 = percent(2 * caught / (2 * caught + lost + missed))
    row(f"{kept} of {kept + lost}", f"{caught} of {caught + missed}", f1, f"{area:.2f}")


def main(
    folder: Path, limit: int | None = None, development: bool = False, verbose: bool = False
) -> None:
    asyncio.run(measure(load(folder, development)[:limit], verbose))


if __name__ == "__main__":
    typer.run(main)
