"""An LLM's verdict on an answer, for answers that word matching can't score."""

import re

from core.errors import ModelError
from core.models.llm import Completion, Llm, Prompt
from core.models.prompting import block, instructions
from eval.suites.format import Case

_VERDICT = re.compile(r"\W*(?:verdict\W+)?(right|wrong|correct|incorrect)\b", re.IGNORECASE)


async def judge(llm: Llm, case: Case, answer: str) -> tuple[bool, Completion]:
    blocks = [
        block("question", case.question),
        *(block("answer", each, 'kind="accepted"') for each in case.accepted or ()),
        block("answer", answer, 'kind="to grade"'),
    ]
    prompt = Prompt(instructions(__package__, "judge"), "\n\n".join(blocks))
    reply = await llm.complete(prompt, llm.max_output_tokens)  # a reasoning model needs room
    verdict = _VERDICT.match(reply.text)
    if not verdict:
        raise ModelError(
            f"The judge {llm.name!r} said {reply.text[:80]!r}, not RIGHT or WRONG. "
            "Set llm.roles.judge.model to one that follows instructions."
        )
    return verdict[1].lower() in ("right", "correct"), reply
