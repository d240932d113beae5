"""What a flow knows as it runs, and the variables through which its conditions see that."""

from collections import Counter
from collections.abc import Collection

from pydantic import BaseModel

from router.contracts.evidence import Conclusion
from router.contracts.response import MERGED, NO_ROUTE, Decided, ResponseWarning, Worker
from router.contracts.routing import AUTO_ROUTES
from router.flows.format import UNDECIDED, Definition
from router.flows.values import Value, Variable
from router.pipeline.escalation import routes_to_try
from router.pipeline.steps import Pipeline


class Draft(BaseModel):
    step: str
    lead: str = ""
    body: str
    author: str
    support: float
    warnings: tuple[ResponseWarning, ...] = ()

    @property
    def text(self) -> str:
        gap = "\n" if self.body.startswith("- ") else " "
        return f"{self.lead}{gap}{self.body}".strip()


class State(BaseModel):
    """Stored while a run waits for its review, so a new field needs a default."""

    step: str
    inputs: dict[str, Value]
    taken: Counter[str] = Counter()
    question: str | None = None
    """The one being answered, once it has been classified."""
    routes_tried: int = 0
    top_k: int | None = None
    conclusions: list[Conclusion] = []
    workers: list[Worker] = []
    answer: Draft | None = None
    decisions: dict[str, Decided] = {}
    """By step, the latest last."""
    because: str = ""
    pauses: int = 0
    review: str = "none"
    notes: list[str] = []
    """Why drafts were sent back."""
    refused: list[str] = []

    @property
    def decision(self) -> Decided | None:
        return next(reversed(self.decisions.values()), None)

    def decide(self, step: str, decided: Decided | None, because: str = "") -> None:
        self.decisions.pop(step, None)
        self.decisions |= {step: decided} if decided else {}
        self.because = because if decided else self.because


def variable_types(flow: Definition, routes: Collection[str] = AUTO_ROUTES) -> dict[str, Variable]:
    number, boolean = Variable(type="number"), Variable(type="boolean")
    choices = {name: found for name in flow.steps if (found := flow.choices(name))}
    return {
        **flow.inputs,
        **dict.fromkeys(("question", "because"), Variable()),
        "route": Variable(options=[*routes, MERGED, NO_ROUTE]),
        **{f"probability.{route}": number for route in AUTO_ROUTES},
        **dict.fromkeys(("related", "can_escalate", "has_answer", "supported"), boolean),
        **dict.fromkeys(("sources", "support", "workers", "failed_workers", "confidence"), number),
        "decision": Variable(options=[*flow.every_choice, UNDECIDED]),
        **{f"decision.{n}": Variable(options=[*found, UNDECIDED]) for n, found in choices.items()},
        "review": Variable(options=["approved", "edited", "rejected", "none"]),
    }


def variables(flow: Definition, state: State, pipeline: Pipeline) -> dict[str, Value]:
    recorder, answer, decision = pipeline.recorder, state.answer, state.decision
    routes = (
        routes_to_try(pipeline.decision, recorder.routed.signals)
        if pipeline.is_classified
        else (NO_ROUTE,)
    )
    choices = {name: decided.choice for name, decided in state.decisions.items()}
    return {
        **state.inputs,
        "question": pipeline.request.query,
        "because": state.because,
        "route": recorder.route if recorder.attempts else routes[0],
        **{
            f"probability.{r}": recorder.routed.signals.probabilities.get(r, 0.0)
            for r in AUTO_ROUTES
        },
        "related": not (pipeline.is_classified and pipeline.dead_end),
        "can_escalate": pipeline.is_classified and state.routes_tried < len(routes),
        "has_answer": answer is not None,
        "supported": answer is not None and answer.support >= pipeline.min_support,
        "sources": len(recorder.evidence.passages),
        "support": answer.support if answer else 0.0,
        "workers": len(recorder.flow.workers),
        "failed_workers": sum(worker.status == "failed" for worker in recorder.flow.workers),
        "confidence": decision.probability if decision else 0.0,
        "decision": decision.choice if decision else UNDECIDED,
        **{f"decision.{name}": choices.get(name, UNDECIDED) for name in flow.steps},
        "review": state.review,
    }
