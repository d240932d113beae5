"""An enrichment's records: its caps, its estimate, and what it has done and spent."""

from pydantic import BaseModel, Field

from core.validation import Strict


class Caps(Strict):
    max_cost_usd: float | None = Field(None, ge=0)
    max_tokens: int | None = Field(None, ge=0)
    max_windows: int | None = Field(None, ge=0)
    summaries: bool = True
    """False leaves the communities' extractive summaries as they are."""


class EnrichEstimate(BaseModel):
    windows: int
    summaries: int
    tokens: int
    cost_usd: float | None


class EnrichResult(BaseModel):
    windows: int = 0
    """Sent to the model."""
    cached: int = 0
    """Whose text had been through it before."""
    facts: int = 0
    dropped: int = 0
    """Whose quote or names weren't in the text, or that were outside the schema."""
    summaries: int = 0
    failed: int = 0
    """Calls. The next run tries those again."""
    remaining: int = 0
    """Windows."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost_usd: float | None = 0.0
    seconds: float = 0
    stopped_by: str | None = None
    """The cap that ended it."""
