"""With `routes.graph.plan_hops`, an LLM takes a hard question apart, one lookup at a time."""

from asyncio import to_thread
from dataclasses import replace

from core.errors import ModelError
from core.models.budget import BudgetedLlm, BudgetExhausted
from core.models.calls import consult, first_line
from core.models.prompting import instructions
from router.contracts.evidence import Evidence, ScoredPassage
from router.prompts.building import build_prompt, source_blocks
from router.search.hybrid import HybridSearch

_DONE = "DONE"
_SETTLED = 0.7  # a chain this likely needs no help
_REPLY_TOKENS = 64
_SOURCES_SHOWN = 4
_LONGEST_LOOKUP = 300
_RESERVE = 2  # a call is made only if the budget would pay for it twice: an answer is to follow


async def with_planned_hops(
    evidence: Evidence, search: HybridSearch, llm: BudgetedLlm, most: int
) -> Evidence:
    """With each lookup's best passage near the top. A failure only warns."""
    if not evidence.passages or any(chain.probability >= _SETTLED for chain in evidence.chains):
        return evidence
    while len(lookups := evidence.lookups) < most:
        shown = source_blocks(evidence.best(_SOURCES_SHOWN + len(lookups)))
        task = instructions(__package__, "hop")
        prompt = build_prompt(task, shown, search.question.text, lookups)
        try:
            reply = await consult(llm, prompt, _REPLY_TOKENS, _RESERVE)
        except BudgetExhausted:
            message = "Planning stopped, to fit the budget and the model's window."
            return evidence.warn("plan_cut", message)
        except ModelError as error:
            return evidence.warn("plan_failed", str(error))
        lookup = first_line(reply)[:_LONGEST_LOOKUP]
        if lookup.upper().rstrip(".") in ("", _DONE) or lookup in lookups:
            break
        evidence = await to_thread(_looked_up, lookup, evidence, search)
    return evidence


def _looked_up(lookup: str, evidence: Evidence, search: HybridSearch) -> Evidence:
    """The nth lookup's passage takes the place after the nth, unless it stands higher."""
    found, hop = list(evidence.passages), len(evidence.lookups) + 1
    for passage in search.again(lookup).passages[:1]:
        if passage not in [item.passage for item in found[:hop]]:
            found = [item for item in found if item.passage != passage]
            found.insert(hop, ScoredPassage(passage, found[:hop][-1].score))
    return replace(evidence, passages=tuple(found), lookups=(*evidence.lookups, lookup))
