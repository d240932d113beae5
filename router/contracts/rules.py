"""Rules in the config that force a route, ahead of the classifier."""

import re

from pydantic import Field, field_validator

from core.records.documents import CollectionName
from core.validation import Strict


class Rule(Strict):
    route: str
    """The route to take."""
    pattern: str | None = Field(None, min_length=1)
    """A regular expression, searched for in the question whatever its case. Unset, any question."""
    collection: CollectionName | None = None
    """Unset, any collection."""

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        if "\b" in (pattern or ""):
            raise ValueError(
                r"""holds a backspace, which is what "\b" means; use 'single quotes'"""
            )
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"isn't a regular expression: {error}") from None
        return pattern

    def matches(self, question: str) -> bool:
        return bool(re.search(self.pattern or "", question, re.IGNORECASE))

    @property
    def reason(self) -> str:
        condition = f"'{self.pattern}'" if self.pattern else "this collection"
        return f"a rule for {condition} forces {self.route}"
