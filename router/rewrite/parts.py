"""Splits a many-sided question."""

from core.models.llm import Llm, Prompt
from core.models.prompting import escaped
from router.rewrite.questions import questions_from
from router.synthesis.prompts import instructions
from router.trace import Trace


async def parts_of(question: str, llm: Llm, most: int, trace: Trace) -> list[str]:
    """None for a simple question. A model is told of `most`, but the caller enforces it."""
    task = instructions("parts").replace("MOST", str(most))
    prompt = Prompt(task, f"Question: {escaped(question)}")
    parts = await questions_from(llm, prompt, trace, "The question wasn't split.")
    return parts if len(parts) > 1 else []
