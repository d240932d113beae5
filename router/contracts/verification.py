"""The body of `POST /verify`, and its response."""

from typing import Annotated

from pydantic import Field, StringConstraints

from core.validation import Strict, Text
from router.contracts.response import Part, Usage
from router.contracts.settings import MAX_QUERY_CHARACTERS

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
