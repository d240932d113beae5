"""What a flow knows as it runs, and the variables through which its conditions see that."""

from collections import Counter

from pydantic import BaseModel

from router.escalation import routes_to_try
from router.evidence import Conclusion
from router.flows.format import UNDECIDED, Definition
from router.flows.values import Value, Variable
from router.response import MERGED, NO_ROUTE, Decided, Notice, Worker
from router.routes import ROUTES
from router.steps import Steps


class Answer(BaseModel):
    step: str
    lead: str = ""
    body: str
    author: str
    support: float
    warnings: tuple[Notice, ...] = ()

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
    answer: Answer | None = None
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


def variable_types(flow: Definition) -> dict[str, Variable]:
    number, boolean = Variable(type="number"), Variable(type="boolean")
    choices = {name: found for name in flow.steps if (found := flow.choices(name))}
    return {
        **flow.inputs,
        **dict.fromkeys(("question", "because"), Variable()),
        "route": Variable(options=[*ROUTES, MERGED, NO_ROUTE]),
        **{f"probability.{route}": number for route in ROUTES},
        **dict.fromkeys(("related", "can_escalate", "has_answer", "supported"), boolean),
        **dict.fromkeys(("sources", "support", "workers", "failed_workers", "confidence"), number),
        "decision": Variable(options=[*flow.every_choice, UNDECIDED]),
        **{f"decision.{n}": Variable(options=[*found, UNDECIDED]) for n, found in choices.items()},
        "review": Variable(options=["approved", "edited", "rejected", "none"]),
    }


def variables(flow: Definition, state: State, steps: Steps) -> dict[str, Value]:
    trace, answer, decision = steps.trace, state.answer, state.decision
    routes = routes_to_try(steps.decision, trace.signals) if steps.is_classified else (NO_ROUTE,)
    choices = {name: decided.choice for name, decided in state.decisions.items()}
    return {
        **state.inputs,
        "question": steps.request.query,
        "because": state.because,
        "route": trace.route if trace.attempts else routes[0],
        **{f"probability.{r}": trace.signals.probabilities.get(r, 0.0) for r in ROUTES},
        "related": not (steps.is_classified and steps.dead_end),
        "can_escalate": steps.is_classified and state.routes_tried < len(routes),
        "has_answer": answer is not None,
        "supported": answer is not None and answer.support >= steps.min_support,
        "sources": len(trace.evidence.found),
        "support": answer.support if answer else 0.0,
        "workers": len(trace.workers),
        "failed_workers": sum(worker.status == "failed" for worker in trace.workers),
        "confidence": decision.probability if decision else 0.0,
        "decision": decision.choice if decision else UNDECIDED,
        **{f"decision.{name}": choices.get(name, UNDECIDED) for name in flow.steps},
        "review": state.review,
    }
