"""`POST /verify`: any answer, checked against the passages that come with it."""

from collections.abc import Sequence

from core.models.budget import BudgetedLlm
from core.models.llm import Completion
from core.text.citations import disarm
from core.text.plain import plain
from router.contracts.response import Usage
from router.contracts.stages import Verifier
from router.contracts.verdict import SUPPORTED, SourceText
from router.contracts.verification import CheckedClaim, Verification, VerifyRequest


async def verification(
    request: VerifyRequest, verifier: Verifier, llm: BudgetedLlm, calls: Sequence[Completion]
) -> Verification:
    texts = {n: SourceText("", disarm(plain(p))) for n, p in enumerate(request.passages, 1)}
    checked = [
        CheckedClaim(
            text=request.answer[claim.span.start : claim.span.end],
            support=round(claim.support, 4) if claim.is_factual else None,
            supported=claim.support >= SUPPORTED or not claim.is_factual,
        )
        for claim in await verifier.check_claims(request.query, request.answer, texts, llm)
    ]
    return Verification(
        support=min((c.support for c in checked if c.support is not None), default=1),
        supported=all(claim.supported for claim in checked),
        claims=checked,
        verified_by=llm.name,
        usage=Usage.of(calls),
    )
