"""The verifier that asks the `verify` role's model yes-or-no questions."""

from asyncio import to_thread
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from core.models.budget import BudgetedLlm
from core.models.llm import Llm, Prompt
from core.models.local.cross_encoder import CrossEncoder
from core.models.prompting import block, instructions
from core.text.citations import without_marks
from core.text.claims import bare, claim_spans, opens_with_verdict
from core.text.terms import words
from router.contracts.answer import AnswerRequest
from router.contracts.verdict import SUPPORTED, Answerability, Claim, SourceText
from router.prompts.building import most_read_twice
from router.verify.answerability import answerability
from router.verify.checks import Check, ask
from router.verify.excerpts import Excerpts

_LINES_FOR_LOCAL, _LINES_FOR_REMOTE = 2, 5
_WHOLE_SENTENCE_WORDS = 5


@dataclass(frozen=True)
class LlmVerifier:
    cross_encoder: CrossEncoder

    async def asks_for_summary(self, question: str, llm: BudgetedLlm) -> bool:
        return (await ask(llm, [Check("asks_summary", {"question": question})]))[0] >= SUPPORTED

    async def answerability(
        self, request: AnswerRequest, parts: Sequence[str], llm: BudgetedLlm
    ) -> Answerability:
        return await answerability(request, parts, llm)

    async def check_claims(
        self,
        question: str,
        answer: str,
        sources: Mapping[int, SourceText],
        llm: BudgetedLlm,
        may_be_partial: bool = False,
    ) -> list[Claim]:
        spans = claim_spans(answer)
        said = [answer[start:end] for start, end in spans]
        checks, nearest, about = await to_thread(self._checks, question, said, sources, llm)
        claims = list(map(Claim, spans, await ask(llm, checks, about), nearest))
        odd = [n for n, claim in enumerate(claims) if may_be_partial or claim.support < SUPPORTED]
        kinds = "admits_gap", "is_filler"
        found = iter(
            await ask(llm, [Check(k, {"claim": bare(said[n])}) for n in odd for k in kinds])
        )
        for n in odd:
            claims[n] = claims[n]._replace(
                admits_gap=next(found) >= SUPPORTED, is_filler=next(found) >= SUPPORTED
            )
        # A greeting has no figure in it, and an answer isn't all greeting.
        has_substance = any(claim.is_factual or claim.admits_gap for claim in claims)
        return [
            claim
            if has_substance and not any(map(str.isdigit, bare(text)))
            else claim._replace(is_filler=False)
            for claim, text in zip(claims, said, strict=True)
        ]

    async def repeats(self, answer: str, earlier: Sequence[str], llm: BudgetedLlm) -> list[bool]:
        claim = without_marks(answer)
        checks = [Check("repeats", {"earlier": without_marks(e), "claim": claim}) for e in earlier]
        return [probability >= SUPPORTED for probability in await ask(llm, checks)]

    def _checks(
        self, question: str, claims: Sequence[str], sources: Mapping[int, SourceText], llm: Llm
    ) -> tuple[list[Check], list[list[int]], Prompt | None]:
        """And each claim's nearest sources, and the prompt if the sources are read whole."""
        whole = block("sources", "\n\n".join("\n".join(text).strip() for text in sources.values()))
        room = min(most_read_twice(llm), llm.context_tokens // 2)
        reads_whole = not llm.is_local and llm.count_tokens(whole) <= room
        excerpts = Excerpts(sources, self.cross_encoder if llm.is_local else None)
        count = _LINES_FOR_LOCAL if llm.is_local else _LINES_FOR_REMOTE
        checks, nearest = [], []
        for place, claim in enumerate(claims):
            kind = "supports_verdict" if opens_with_verdict(claim) else "supports"
            # "28 days" is true or false only as an answer.
            is_fragment = len(words(bare(claim))) < _WHOLE_SENTENCE_WORDS
            needs_question = place == 0 and (is_fragment or not llm.is_local)
            claim = f'The answer to "{question}" is: {claim}' if needs_question else claim
            lines = excerpts.nearest(claim, count)
            source = "" if reads_whole else excerpts.worded(lines)
            checks.append(Check(kind, {"claim": bare(claim)}, source))
            nearest.append([*dict.fromkeys(line.source for line in lines)])
        about = Prompt(instructions(__package__, "verify"), whole) if reads_whole else None
        return checks, nearest, about
