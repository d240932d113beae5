"""Whether the evidence answers the question, decided before and apart from writing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from core.models.llm import size_of
from router.budget import Ledger
from router.synthesis.draft import Assignment
from router.synthesis.prompts import source_blocks, writing_prompt
from router.verify.verifier import SUPPORTED, Check, Verifier

_OPENS_WITH_VERDICT = re.compile(r"\W*(?:yes|no)\s*[.,!;:—–-]", re.IGNORECASE)
_READ_WHOLE = 2  # times `evidence_tokens`
_SAMPLED_PASSAGES = 4


class Answerability(NamedTuple):
    """The probability that the evidence answers the question, in each of three ways."""

    whole: float = 1
    by_yes_or_no: float = 0
    in_part: float = 0
    lacking: str | None = None
    """The part that it doesn't answer, if it answers another."""

    def of(self, answer: str, admits_gap: bool) -> float:
        is_verdict = bool(_OPENS_WITH_VERDICT.match(answer))
        return max(self.whole, self.by_yes_or_no * is_verdict, self.in_part * admits_gap)


async def answerability(
    verifier: Verifier, task: Assignment, parts: Sequence[str], ledger: Ledger
) -> Answerability:
    evidence, llm = task.evidence, verifier.llm
    if evidence.conclusions or task.guidance.is_report:  # their grounds have been weighed already
        return Answerability()
    if evidence.themes:  # which are the same whatever was asked
        check = Check("asks_overview", {"question": task.question.text})
        return Answerability((await verifier.ask([check], ledger))[0])
    # The writer's own prompt, so that the writer finds it in the model's cache.
    prompt = writing_prompt(source_blocks(evidence), task)
    room = llm.context_tokens - llm.max_output_tokens
    fits = size_of(llm, prompt) <= (
        room if llm.is_local else min(room, _READ_WHOLE * llm.evidence_tokens)
    )
    if task.wants_summary:
        if task.is_of_named_documents:
            return Answerability()
        sample = replace(task, evidence=evidence.best(_SAMPLED_PASSAGES))
        prompt = prompt if fits else writing_prompt(source_blocks(sample.evidence), sample)
        return Answerability((await verifier.ask([Check("is_about")], ledger, prompt))[0])
    if not fits:  # whole documents aren't paid for twice, and their reader may decline
        return Answerability()
    parts = parts if len(parts) > 1 else ()
    checks = [Check("states_answer"), *[Check("gives_rule")] * llm.is_local]
    checks += [Check("states_part", {"question": part}) for part in parts]
    whole, *rest = await verifier.ask(checks, ledger, prompt)
    found = Answerability(whole, rest.pop(0) if llm.is_local else 0)
    if rest and whole < SUPPORTED and min(rest) < SUPPORTED <= max(rest):
        return found._replace(in_part=max(rest), lacking=parts[rest.index(min(rest))])
    return found
