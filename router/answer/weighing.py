"""A model's own probabilities for a decision's options, before any calibration."""

from collections.abc import Mapping
from dataclasses import replace

from core.models.budget import BudgetedLlm
from core.models.calls import ask_whether
from core.models.prompting import instructions
from router.contracts.answer import AnswerRequest
from router.prompts.building import guided_prompt, source_blocks

_LEAST = 1e-4


async def weigh(
    request: AnswerRequest, options: Mapping[str, str], llm: BudgetedLlm
) -> dict[str, float]:
    """In proportion to the odds that it gives each option when asked about that one alone."""
    sources = source_blocks(request.evidence, request.question)
    prompt = guided_prompt(instructions(__package__, "decide"), sources, request)
    questions = tuple(
        f"By the sources, is the right decision on this case {name!r} ({meaning})?"
        for name, meaning in options.items()
    )
    probabilities = await ask_whether(llm, replace(prompt, questions=questions))
    odds = [
        max(probability, _LEAST) / max(1 - probability, _LEAST) for probability in probabilities
    ]
    return {name: each / sum(odds) for name, each in zip(options, odds, strict=True)}
