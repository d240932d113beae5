"""The flow format. Its JSON Schema is generated from these models."""

import json
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from router.contracts.request import MAX_INPUTS
from router.contracts.routing import AUTO
from router.flows.conditions import Condition, Test
from router.flows.values import FlowPart, Input, Name

END, ABSTAIN = "end", "abstain"
UNDECIDED = "none"
MAX_STEPS = 100

Template = Annotated[str, Field(min_length=1, max_length=4000)]
Option = Annotated[str, Field(min_length=1, max_length=100)]
RouteName = Annotated[str, Field(max_length=200, json_schema_extra={"enum": []})]
"""`checks.py` holds it to the routes that there are, and `json_schema` lists them."""


class DraftOrigin(FlowPart):
    """Where a drafted part came from. It has no effect."""

    runs: list[str] = []
    lines: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None
    """The first and the last, in the written procedure."""
    quote: str = ""


class Branch(FlowPart):
    to: Name
    """A step, `end` or `abstain`."""
    when: Condition = {}
    max_times: int | None = Field(None, ge=1, le=10)
    """In one run. After that it is passed over. Every loop needs a branch with one."""


def _as_branches(written: Any) -> Any:
    items = written if isinstance(written, list) else [written]
    return [{"to": item} if isinstance(item, str) else item for item in items]


class _Step(FlowPart):
    description: str = ""
    origin: DraftOrigin | None = None
    next: Annotated[
        list[Branch],
        Field(min_length=1, max_length=20),
        BeforeValidator(_as_branches, json_schema_input_type=Name | Branch | list[Name | Branch]),
    ] = [Branch(to=END)]
    """The first branch whose `when` holds is taken. The last has no `when`."""

    @property
    def branches(self) -> list[Branch]:
        return self.next

    @property
    def templates(self) -> dict[str, list[str]]:
        """By the field that holds them."""
        return {}


class RuleCase(FlowPart):
    when: Condition
    then: Option
    because: str = ""
    """Given with the decision, as its reason."""


class RuleStep(_Step):
    """Compares the inputs. The first rule that holds decides; else the decision is `none`."""

    do: Literal["rule"]
    rules: list[RuleCase] = Field([], max_length=100)


class ClassifyStep(_Step):
    """Searches the collection, and chooses the routes to try."""

    do: Literal["classify"]


class RetrieveStep(_Step):
    """Gathers evidence."""

    do: Literal["retrieve"]
    route: RouteName = AUTO
    """`auto` is the route that was chosen, and on each return the next one to escalate to."""
    question: Template | None = None
    """Asked in place of the request's, by this step and those after it."""
    top_k: int | None = Field(None, ge=1, le=20)

    @property
    def templates(self) -> dict[str, list[str]]:
        return {"question": [self.question or ""]}


class DecideStep(_Step):
    """Has the answering model choose one option from the evidence, with a probability."""

    do: Literal["decide"]
    options: dict[Option, Template] = Field(min_length=2, max_length=20)
    """Each name, with what it means."""
    instructions: str = Field("", max_length=4000)


class FixedQuestion(FlowPart):
    ask: Template
    route: RouteName = AUTO
    origin: DraftOrigin | None = None


def _as_question(written: Any) -> Any:
    return {"ask": written} if isinstance(written, str) else written


_Question = Annotated[
    FixedQuestion, BeforeValidator(_as_question, json_schema_input_type=Template | FixedQuestion)
]


class FanOutStep(_Step):
    """Starts a worker for each route, or each question, or else each part of the question."""

    do: Literal["fan_out"]
    routes: list[RouteName] = []
    questions: list[_Question] = Field([], max_length=64)
    max_workers: int = Field(6, ge=2, le=64)
    """For a question that is split at run time."""
    concurrency: int | None = Field(None, ge=1)
    """How many work at once. Unset, all of them."""
    max_conclusion_tokens: int = Field(150, ge=16, le=2000)

    @property
    def templates(self) -> dict[str, list[str]]:
        return {"questions": [question.ask for question in self.questions]}

    @model_validator(mode="after")
    def _check_work(self) -> Self:
        if self.routes and self.questions:
            raise ValueError("give routes or questions, not both")
        if AUTO in self.routes or len({*self.routes}) < len(self.routes):
            raise ValueError("name each route once, and not auto")
        return self


class MergeStep(_Step):
    """Joins what the workers found into one set of evidence."""

    do: Literal["merge"]
    max_passages: int = Field(6, ge=1, le=100)
    """Of routes' evidence. What conclusions cite is always kept."""


class SynthesizeStep(_Step):
    """Writes a draft. Run again, it is told that the last was sent back."""

    do: Literal["synthesize"]
    style: Literal["answer", "report", "list"] = "answer"
    """A `report` gives the grounds for a decision. A `list` sets out conclusions, with no model."""
    instructions: str = Field("", max_length=4000)
    """For an LLM."""
    lead: Template | None = None
    """Put before the draft by code, so that no model can change it."""
    text: Template | None = None
    """The whole answer, with no model and no evidence."""

    @property
    def templates(self) -> dict[str, list[str]]:
        return {"lead": [self.lead or ""], "text": [self.text or ""]}


class VerifyStep(_Step):
    """Estimates the draft's support."""

    do: Literal["verify"]


class ReviewStep(_Step):
    """Pauses the run until someone approves, edits or rejects its draft or decision."""

    do: Literal["review"]
    back: Name
    """The step that a rejection returns to."""
    max_rejections: int = Field(2, ge=1, le=10)
    """One more, and the run abstains."""

    @property
    def branches(self) -> list[Branch]:
        rejected = {"review": Test.model_validate({"is": "rejected"})}
        again = Branch(to=self.back, when=rejected, max_times=self.max_rejections)
        return [again, Branch(to=ABSTAIN, when=rejected), *self.next]


Step = Annotated[
    RuleStep
    | ClassifyStep
    | RetrieveStep
    | DecideStep
    | FanOutStep
    | MergeStep
    | SynthesizeStep
    | VerifyStep
    | ReviewStep,
    Field(discriminator="do"),
]
STEP_KINDS = [get_args(k.model_fields["do"].annotation)[0] for k in get_args(get_args(Step)[0])]


class Definition(FlowPart):
    """A graph of steps. Its name is its file's."""

    model_config = ConfigDict(title="Trivium flow")

    format: Literal[1] = 1
    description: str = ""
    draft: bool = False
    """A draft can be checked and tried from its file, but no server runs it."""
    inputs: dict[Name, Input] = Field({}, max_length=MAX_INPUTS)
    asked_as: list[Template] = Field([], max_length=20)
    """Wordings of the question, such as `Brief me on {supplier}`, to read unsent inputs from."""
    start: Name | None = None
    """Unset, the first step."""
    steps: dict[Name, Step] = Field(min_length=1, max_length=MAX_STEPS)

    @property
    def first(self) -> str:
        return self.start or next(iter(self.steps))

    @property
    def can_pause(self) -> bool:
        return any(isinstance(step, ReviewStep) for step in self.steps.values())

    @property
    def every_choice(self) -> list[str]:
        return [*dict.fromkeys(choice for name in self.steps for choice in self.choices(name))]

    def choices(self, name: str) -> dict[str, str]:
        """What that step can decide, each with its meaning if it has just one."""
        step = self.steps[name]
        if isinstance(step, RuleStep):
            return dict.fromkeys((rule.then for rule in step.rules), "")
        return step.options if isinstance(step, DecideStep) else {}


def branch_id(step: str, place: int) -> str:
    return f"{step}/{place}"


def json_schema(routes: Collection[str]) -> dict[str, Any]:
    schema = json.dumps(Definition.model_json_schema())
    listed = schema.replace('"enum": []', f'"enum": {json.dumps([AUTO, *routes])}')
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | dict(json.loads(listed))
