"""`POST /verify`: any answer, checked against the passages that come with it."""

from typing import Annotated

from pydantic import Field, StringConstraints

from core.text.citations import disarm
from core.text.plain import plain
from core.validation import Strict, Text
from router.budget import Ledger
from router.response import Part, Usage
from router.settings import MAX_QUERY_CHARACTERS
from router.verify import claims
from router.verify.verifier import SUPPORTED, Verifier

_Filled = Annotated[Text, StringConstraints(pattern=r"\S")]


class VerifyRequest(Strict):
    query: _Filled = Field(max_length=MAX_QUERY_CHARACTERS)
    answer: _Filled = Field(max_length=8000)
    """`[n]` in it cites the nth passage."""
    passages: list[Annotated[_Filled, Field(max_length=20_000)]] = Field(
        min_length=1, max_length=50
    )


class CheckedClaim(Part):
    text: str
    support: float | None
    """Null for a sentence that claims nothing, such as a greeting."""
    supported: bool


class Verification(Part):
    support: float
    """That of the weakest claim."""
    supported: bool
    claims: list[CheckedClaim]
    verified_by: str
    usage: Usage


async def verification(request: VerifyRequest, verifier: Verifier, ledger: Ledger) -> Verification:
    texts = {n: claims.Text("", disarm(plain(p))) for n, p in enumerate(request.passages, 1)}
    checked = [
        CheckedClaim(
            text=request.answer[claim.span.start : claim.span.end],
            support=round(claim.support, 4) if claim.is_factual else None,
            supported=claim.support >= SUPPORTED or not claim.is_factual,
        )
        for claim in await verifier.claims(request.query, request.answer, texts, ledger)
    ]
    return Verification(
        support=min((c.support for c in checked if c.support is not None), default=1),
        supported=all(claim.supported for claim in checked),
        claims=checked,
        verified_by=verifier.llm.name,
        usage=ledger.usage,
    )
