"""How the built-in model rewrites follow-ups and splits questions, on held-out cases.

python -m benchmarks.rewriting --every 3
"""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import typer
from pydantic import BaseModel

from benchmarks.tables import heading, row
from core.models.budget import Budget, BudgetedLlm
from core.text.terms import phrase
from router.contracts.request import Turn
from router.rewrite.llm import LlmRewriter
from service.app.evaluation import reply_cache
from service.config import Config
from service.wiring.models import Models

Labelled = TypeVar("Labelled", bound=BaseModel)

_CASES = Path(__file__).parent / "suites"


class FollowUp(BaseModel):
    turns: list[tuple[str, str | None]]
    question: str
    holds: list[str] = []
    """What a right rewrite says. Empty if the question must be left alone."""
    lacks: list[str] = []

    async def outcome(self, llm: BudgetedLlm) -> str:
        history = [Turn(query=query, answer=answer) for query, answer in self.turns]
        (resolved,), _ = await LlmRewriter().resolve(self.question, history, llm)
        if resolved == self.question:
            return "unchanged"
        is_right = _says(resolved, self.holds) and not any(_says(resolved, [x]) for x in self.lacks)
        return "right" if self.holds and is_right else "wrong"


class ManySided(BaseModel):
    question: str
    parts: list[list[str]] = []
    """What each part says. Empty if the question must be left whole."""

    async def outcome(self, llm: BudgetedLlm) -> str:
        if not (found := (await LlmRewriter().split(self.question, 6, llm)).questions):
            return "unchanged"
        is_right = len(found) == len(self.parts) and all(map(_says, found, self.parts))
        return "right" if is_right else "wrong"


async def measure(file: str, every: int) -> None:
    llm = BudgetedLlm(Models(Config(), reply_cache=reply_cache()).llms.plan, Budget())
    follow_ups = _load(_CASES / "follow_ups" / file, FollowUp)[::every]
    many_sided = _load(_CASES / "parts" / file, ManySided)[::every]
    heading("Cases", "Count", "Changed rightly", "Changed wrongly", "Unchanged")
    for label, wanted in (("Follow-ups", True), ("Questions that stand alone", False)):
        _tally(label, [await c.outcome(llm) for c in follow_ups if bool(c.holds) == wanted])
    for label, wanted in (("Questions with parts", True), ("Questions to keep whole", False)):
        _tally(label, [await c.outcome(llm) for c in many_sided if bool(c.parts) == wanted])


def main(every: int = 1, development: bool = False) -> None:
    asyncio.run(measure("development.jsonl" if development else "cases.jsonl", every))


def _load(file: Path, model: type[Labelled]) -> list[Labelled]:
    return [model.model_validate_json(line) for line in file.read_text("utf-8").splitlines()]


def _says(text: str, phrases: Sequence[str]) -> bool:
    return all(phrase(each).rstrip() in phrase(text) for each in phrases)


def _tally(label: str, outcomes: list[str]) -> None:
    row(label, len(outcomes), *map(outcomes.count, ("right", "wrong", "unchanged")))


if __name__ == "__main__":
    typer.run(main)
