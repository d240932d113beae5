"""A model's own probabilities for a decision's options, before any calibration."""

from collections.abc import Mapping
from dataclasses import replace

from core.models.llm import Llm
from router.budget import Ledger
from router.consulting import ask_whether
from router.synthesis.draft import Assignment
from router.synthesis.prompts import guided_prompt, source_blocks

_LEAST = 1e-4


async def weigh(
    llm: Llm, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
) -> dict[str, float]:
    """In proportion to the odds that it gives each option when asked about that one alone."""
    prompt = guided_prompt("decide", source_blocks(assignment.evidence), assignment)
    questions = tuple(
        f"By the sources, is the right decision on this case {name!r} ({meaning})?"
        for name, meaning in options.items()
    )
    chances = await ask_whether(llm, replace(prompt, questions=questions), ledger)
    odds = [max(chance, _LEAST) / max(1 - chance, _LEAST) for chance in chances]
    return {name: each / sum(odds) for name, each in zip(options, odds, strict=True)}
