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


class CacheSettings(Strict):
    """Answers that are given again, at no cost, while nothing has changed. See docs/api.md."""

    enabled: bool = True
    """The cache is also off if `runs.keep_days` is 0."""
    max_age_hours: float = Field(24, gt=0)
    """How long an answer is kept. A provider may change the model behind a name."""
    max_answers: int = Field(10_000, ge=1)
    """The most that a server keeps. The oldest go first."""
    shared: bool = False
    """Callers with the same filter get each other's answers, and so can tell what was asked."""


class GapSettings(Strict):
    """Questions that got no answer, or a rejection. See docs/runs.md."""

    similarity: float = Field(0.65, gt=0, le=1)
    """How alike, on average, the questions of one gap must be."""
    daily_tokens: int = Field(200_000, ge=0)
    """What a server may spend on asking them again, in a day in UTC. 0 asks none again."""
    check_every_s: float = Field(15, gt=0)
    """How often it looks for changed documents that might answer one."""
