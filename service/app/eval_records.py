"""An eval that a server runs, as the API takes it and shows it."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator

from core.stores.evals import StoredEval
from core.stores.jobs import Status
from core.validation import Strict
from router.contracts.routing import AUTO, check_route
from service.wiring.components import ROUTES

MAX_QUESTIONS = 1000

FeedbackGivers = Literal["writers", "everyone"]


class EvalJobOptions(Strict):
    draft: int = Field(0, ge=0, le=MAX_QUESTIONS)
    """How many questions the `judge` role's model writes from the documents. They are
    model-labelled."""
    from_feedback: FeedbackGivers | None = None
    """Adds the questions whose answers these people approved or corrected."""
    routes: list[str] = Field([], max_length=len(ROUTES) + 1)
    """Unset, all that tuning needs: `auto`, and each route that the questions' types call for."""
    limit: int | None = Field(None, ge=1, le=MAX_QUESTIONS)
    """A seeded sample of the questions that are sent or collected."""
    answers: bool = True
    """False measures retrieval only, which is quick but can't be tuned on."""
    judge: bool = False
    """Also has the `judge` role's model grade the answers."""
    max_cost_usd: float | None = Field(None, ge=0)
    """It stops before any call that could pass this. The model's price must be known."""

    @field_validator("routes")
    @classmethod
    def _check_routes(cls, routes: list[str]) -> list[str]:
        return [check_route(route, [AUTO, *ROUTES]) for route in dict.fromkeys(routes)]


class EvalProgress(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    stage: Literal["drafting", "asking"]
    done: int = 0
    """Questions drafted, or queries asked: one for each question and route."""
    total: int
    questions: int
    tokens: int = 0
    cost_usd: float | None = 0
    """Null where a model's price is unknown."""
    notes: list[str] = []
    """What was left out, and why."""
    detail: str | None = None
    """Why it failed."""
    setup: dict[str, object] = {}
    """The models and routing settings that it began asking with."""


class EvalJob(EvalProgress):
    id: str
    collection: str
    status: Status
    created_at: datetime
    updated_at: datetime
    options: EvalJobOptions

    @classmethod
    def of(cls, stored: StoredEval) -> Self:
        return cls.model_validate(stored._asdict() | stored.progress)
