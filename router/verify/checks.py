"""The yes-or-no questions in `checks.toml`, and how they are put to a model."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from typing import NamedTuple

from core.models.budget import BudgetedLlm
from core.models.calls import ask_whether
from core.models.llm import Llm, Prompt, size_of
from core.models.prompting import escaped, instructions
from router.prompts.building import answering_instructions
from router.verify.calibration import calibrated

_CHECKS = tomllib.loads((files(__package__) / "checks.toml").read_text("utf-8"))
_QUESTIONS_A_CALL = 12


class Check(NamedTuple):
    name: str
    fields: Mapping[str, str] = {}
    source: str = ""

    @property
    def worded(self) -> str:
        question = _CHECKS[self.name].format_map({k: escaped(v) for k, v in self.fields.items()})
        return f"Source: {escaped(self.source)}\n{question}" if self.source else str(question)


async def ask(
    llm: BudgetedLlm, checks: Sequence[Check], about: Prompt | None = None
) -> list[float]:
    """The calibrated probability of yes for each."""
    task = answering_instructions() if llm.is_local else instructions(__package__, "verify")
    about = about or Prompt(task, "")
    found: list[float] = []
    for batch in _batches(llm, [check.worded for check in checks], about):
        found += await ask_whether(llm, replace(about, questions=batch))
    return calibrated(llm.name, [check.name for check in checks], found)


def _batches(llm: Llm, questions: Sequence[str], about: Prompt) -> Iterator[tuple[str, ...]]:
    room = llm.context_tokens - llm.max_output_tokens
    batch: tuple[str, ...] = ()
    for question in questions:
        size = size_of(llm, replace(about, questions=(*batch, question)))
        if batch and (size > room or len(batch) == _QUESTIONS_A_CALL):
            yield batch
            batch = ()
        batch += (question,)
    if batch:
        yield batch
