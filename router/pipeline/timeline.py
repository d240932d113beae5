"""A run's steps: when each ran, which way it went on, and what it called and read."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.errors import TriviumError
from core.models.llm import Completion
from core.text.names import name_key
from router.contracts.evidence import Evidence
from router.contracts.response import Part


class ModelCall(Part):
    model: str
    prompt_tokens: int
    completion_tokens: int
    cost_usd: float | None


class UsedPassage(Part):
    passage_id: str
    document_id: str


class StepRecord(Part):
    name: str
    kind: str
    worker: str | None
    """Null for the run's own steps."""
    start_ms: float
    """From the start of the run, waits for a review included."""
    end_ms: float
    branch: str | None
    """The id of the flow's branch that was taken from here."""
    has_failed: bool
    note: str | None
    model_calls: list[ModelCall]
    passages: list[UsedPassage]
    entities: list[str]


@dataclass
class RunningStep:
    """A step while it runs."""

    start_ms: float
    branch: str | None = None
    note: str | None = None
    has_failed: bool = False
    passages: list[UsedPassage] = field(default_factory=list)
    entities: list[str] = field(default_factory=list)

    def used(self, evidence: Evidence) -> None:
        self.passages = [
            UsedPassage(passage_id=each.public_id, document_id=each.document_id)
            for each in evidence.numbers
        ]
        crossed = (name for chain in evidence.chains for name in chain.via)
        self.entities = sorted({*map(name_key, (*crossed, *evidence.connects))})


class Timeline:
    """One for a run and all its workers."""

    def __init__(self, earlier: Sequence[StepRecord] = (), elapsed_ms: float = 0) -> None:
        self._steps = list(earlier)
        self._origin = time.perf_counter() - elapsed_ms / 1000
        self._listed_calls: set[int] = set()

    @property
    def steps(self) -> list[StepRecord]:
        """By their start, each before those that ran inside it."""
        return sorted(self._steps, key=lambda step: (step.start_ms, -step.end_ms))

    @contextmanager
    def step(
        self, name: str, kind: str, worker: str | None, made: Sequence[Completion]
    ) -> Iterator[RunningStep]:
        """`made` is the list that the step's model calls are added to."""
        span, calls_before = RunningStep(self._now_ms()), len(made)
        try:
            yield span
        except BaseException as error:
            span.has_failed = True
            span.note = str(error) if isinstance(error, TriviumError) else span.note
            raise
        finally:
            own = [c for c in made[calls_before:] if id(c) not in self._listed_calls]
            self._listed_calls.update(map(id, own))  # or an enclosing step would list them again
            calls = [ModelCall.model_validate(call, from_attributes=True) for call in own]
            rest = {"name": name, "kind": kind, "worker": worker, "model_calls": calls}
            self._steps.append(StepRecord(**vars(span), **rest, end_ms=self._now_ms()))

    def _now_ms(self) -> float:
        return round((time.perf_counter() - self._origin) * 1000, 2)
