"""With `routes.graph.plan_hops`, an LLM takes a hard question apart, one lookup at a time."""

from asyncio import to_thread
from dataclasses import replace

from core.errors import ModelError
from core.models.encoder import Encoder
from core.models.llm import Llm
from router.budget import BudgetExhausted, Ledger
from router.consulting import consult, first_line
from router.evidence import Evidence, Found
from router.probe import Probe
from router.synthesis.prompts import build_prompt, source_blocks

_DONE = "DONE"
_SETTLED = 0.7  # a chain this likely needs no help
_REPLY_TOKENS = 64
_SOURCES_SHOWN = 4
_LONGEST_LOOKUP = 300
_RESERVE = 2  # a call is made only if the budget would pay for it twice: an answer is to follow


class Planner:
    def __init__(self, llm: Llm, encoder: Encoder, most_hops: int) -> None:
        self._llm, self._encoder, self._most_hops = llm, encoder, most_hops

    async def extend(
        self, evidence: Evidence, probe: Probe, ledger: Ledger
    ) -> tuple[Evidence, list[str]]:
        """With each lookup's best passage near the top, and the lookups. A failure only warns."""
        lookups: list[str] = []
        if not evidence.found or any(path.probability >= _SETTLED for path in evidence.paths):
            return evidence, lookups
        while len(lookups) < self._most_hops:
            shown = source_blocks(evidence.best(_SOURCES_SHOWN + len(lookups)))
            prompt = build_prompt("plan", shown, probe.question.text, lookups)
            try:
                reply = await consult(self._llm, prompt, _REPLY_TOKENS, ledger, _RESERVE)
            except BudgetExhausted:
                message = "Planning stopped, to fit the budget and the model's window."
                return evidence.warn("plan_cut", message), lookups
            except ModelError as error:
                return evidence.warn("plan_failed", str(error)), lookups
            lookup = first_line(reply)[:_LONGEST_LOOKUP]
            if lookup.upper().rstrip(".") in ("", _DONE) or lookup in lookups:
                break
            lookups.append(lookup)
            evidence = await to_thread(self._looked_up, lookup, len(lookups), evidence, probe)
        return evidence, lookups

    def _looked_up(self, lookup: str, hop: int, evidence: Evidence, probe: Probe) -> Evidence:
        """The nth lookup's passage takes the place after the nth, unless it stands higher."""
        hits = Probe(lookup, probe.scope, self._encoder).ranked[:1]
        found = list(evidence.found)
        for match in probe.match_passages([hit.passage for hit in hits]):
            if match not in [item.match for item in found[:hop]]:
                found = [item for item in found if item.match is not match]
                found.insert(hop, Found(match, found[:hop][-1].score))
        return replace(evidence, found=tuple(found))
