"""Whether the evidence answers the question, decided before and apart from writing."""

from collections.abc import Sequence
from dataclasses import replace

from core.models.budget import BudgetedLlm
from core.models.llm import size_of
from router.contracts.answer import AnswerRequest
from router.contracts.verdict import SUPPORTED, Answerability
from router.prompts.building import most_read_twice, source_blocks, writing_prompt
from router.verify.checks import Check, ask

_SAMPLED_PASSAGES = 4


async def answerability(
    request: AnswerRequest, parts: Sequence[str], llm: BudgetedLlm
) -> Answerability:
    evidence = request.evidence
    if (
        evidence.conclusions or request.guidance.is_report
    ):  # their grounds have been weighed already
        return Answerability()
    if evidence.themes:  # which are the same whatever was asked
        check = Check("asks_overview", {"question": request.question})
        return Answerability((await ask(llm, [check]))[0])
    # The writer's own prompt, so that the writer finds it in the model's cache.
    prompt = writing_prompt(source_blocks(evidence, request.question), request)
    room = llm.context_tokens - llm.max_output_tokens
    fits = size_of(llm, prompt) <= (room if llm.is_local else min(room, most_read_twice(llm)))
    if request.wants_summary:
        if request.is_of_named_documents:
            return Answerability()
        sample = replace(request, evidence=evidence.best(_SAMPLED_PASSAGES))
        prompt = prompt if fits else writing_prompt(source_blocks(sample.evidence), sample)
        return Answerability((await ask(llm, [Check("is_about")], prompt))[0])
    if not fits:  # whole documents aren't paid for twice, and their reader may decline
        return Answerability()
    parts = parts if len(parts) > 1 else ()
    checks = [Check("states_answer"), *[Check("gives_rule")] * llm.is_local]
    checks += [Check("states_part", {"question": part}) for part in parts]
    whole, *rest = await ask(llm, checks, prompt)
    found = Answerability(whole, rest.pop(0) if llm.is_local else 0)
    if rest and whole < SUPPORTED and min(rest) < SUPPORTED <= max(rest):
        return found._replace(in_part=max(rest), lacking=parts[rest.index(min(rest))])
    return found
