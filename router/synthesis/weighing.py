"""A model's own probabilities for a decision's options, before any calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import BaseModel, Field

from core.errors import ModelError
from core.models.llm import Completion, Llm, Price
from core.models.network import softmax
from core.models.prompting import object_schema
from core.models.reader import Reader
from router.budget import BudgetExhausted, Ledger
from router.consulting import consult, object_in
from router.synthesis.draft import Assignment
from router.synthesis.excerpts import best_lines
from router.synthesis.prompts import guided_prompt, instructions, source_blocks

_REPLY_TOKENS = 200
_SUREST = 0.99  # a stated 1 would leave calibration nothing to work on
_PASSAGES_READ, _TOKENS_A_PASSAGE = 2, 70
_CASE_CHARACTERS = 700


class _Reply(BaseModel):
    choice: str
    confidence: float = Field(ge=0, le=1)


async def by_llm(
    llm: Llm, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
) -> dict[str, float]:
    """From the confidence that it states, since many providers give no token probabilities."""
    prompt = guided_prompt("decide", source_blocks(assignment.evidence), assignment)
    listed = "".join(f"\n- {name}: {meaning}" for name, meaning in options.items())
    schema = object_schema(
        reason={"type": "string"},
        choice={"type": "string", "enum": list(options)},
        confidence={"type": "number"},
    )
    prompt = replace(
        prompt, instructions=f"{prompt.instructions}\n\nOptions:{listed}", reply_schema=schema
    )
    try:
        reply = _Reply.model_validate(object_in(await consult(llm, prompt, _REPLY_TOKENS, ledger)))
        chosen = {name.casefold(): name for name in options}[reply.choice.strip().casefold()]
    except (ValueError, KeyError) as error:
        raise ModelError(
            f"The model {llm.name!r} didn't reply with one of the options ({', '.join(options)}) "
            "and a confidence. Try again, or use a stronger model."
        ) from error
    sure = min(max(reply.confidence, 1.01 / len(options)), _SUREST)
    return {name: sure if name == chosen else (1 - sure) / (len(options) - 1) for name in options}


def by_reader(
    reader: Reader, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
) -> dict[str, float]:
    """From how likely the built-in model is to write each option's meaning."""
    lines = (
        line.wording()
        for match in assignment.evidence.ranked[:_PASSAGES_READ]
        for line in best_lines(match, None, _TOKENS_A_PASSAGE, reader.count_tokens)
    )
    prompt = instructions("builtin_decide").format(
        context=" ".join(lines),
        case=assignment.question.text[:_CASE_CHARACTERS],
        options="\n".join(f"- {meaning}" for meaning in options.values()),
    )
    size = reader.count_tokens(prompt) * len(options)
    written = sum(map(reader.count_tokens, options.values()))
    if not ledger.affords(size, written, Price(0, 0)):
        raise BudgetExhausted
    logits = reader.log_probabilities(prompt, list(options.values()))
    ledger.record(Completion("", size, written, cost_usd=0.0))
    return dict(zip(options, softmax(np.array(logits)).tolist(), strict=True))
