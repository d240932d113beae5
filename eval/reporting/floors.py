"""`--fail-under`: the least that a run must score."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

from core.errors import InvalidInput
from core.validation import unknown_name
from eval.reporting.rows import ALL, SCORES, ReportRow
from router.contracts.routing import AUTO

_FORM = re.compile(r"\s*(?:(?P<metric>[^=\s]+)\s*=)?\s*(?P<value>\d*\.?\d+)\s*(?P<percent>%)?\s*")


class Floor(NamedTuple):
    metric: str
    least: float

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := _FORM.fullmatch(text)):
            raise InvalidInput(f"--fail-under {text!r}: write it like 0.6, 60% or recall_at_5=0.9.")
        metric, value = (found["metric"] or "accuracy").lower(), float(found["value"])
        if metric not in SCORES:
            raise InvalidInput(f"--fail-under: {unknown_name('metric', metric, SCORES)}")
        if value > 100:
            raise InvalidInput(f"--fail-under {text!r}: no score is over 100%.")
        return cls(metric, value / 100 if found["percent"] or value > 1 else value)

    def breaches(self, rows: Sequence[ReportRow]) -> Iterator[str]:
        """Each suite is held to it on `auto`, or on every route if `auto` wasn't run."""
        totals = [row for row in rows if row.type == ALL]
        for row in [row for row in totals if row.route == AUTO] or totals:
            value, subject = getattr(row, self.metric), f"{row.suite}, {row.route}: {self.metric}"
            if value is None:
                yield f"{subject} wasn't measured, so it can't be shown to reach {self.least:.1%}."
            elif value < self.least:
                yield f"{subject} is {value:.1%}, under {self.least:.1%}."
