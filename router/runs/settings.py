"""What is kept of runs, and offered again."""

from pydantic import Field

from core.validation import Strict

USUAL_KEEP_DAYS = 90


class RunSettings(Strict):
    keep_days: float | None = Field(None, ge=0)
    """How long a server keeps runs, such as `365`. 0 records none. Unset, 90 days, but runs with a
    writer's feedback stay, as do those from before catalog format 7."""
    precedent_similarity: float = Field(0.8, gt=0)
    """How alike, from 0 to 1, an approved run's question must be to be offered. Over 1, none is."""
