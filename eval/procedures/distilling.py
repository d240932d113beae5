"""Approved runs of one task, made into a fixed flow."""

from collections import Counter
from collections.abc import Sequence

from core.errors import InvalidInput
from core.models.encoder import Encoder
from eval.procedures.approved import ApprovedRun
from eval.procedures.plans import FixedPlan, PlannedQuestion, fixed_plan
from eval.procedures.pruning import Closed, pruned
from eval.procedures.tasks import Task
from router.contracts.response import FlowVersion, Part
from router.flows.format import Definition, DraftOrigin, FixedQuestion, Step
from router.flows.library import Flow
from router.flows.state import variable_types

_MOST_NAMED = 10  # of the runs in one origin, the newest


class Distilled(Part):
    source: FlowVersion
    runs: list[str]
    example: str
    """The question of one of them."""
    inputs: list[str] = []
    """Those that were added."""
    kept: list[PlannedQuestion] = []
    dropped: list[PlannedQuestion] = []
    closed: list[Closed]
    removed: list[str]
    """The steps that only closed branches led to."""
    left_out: Counter[str] = Counter()
    """How many approved runs weren't used, by the reason."""

    @property
    def name(self) -> str:
        """For its file, unless one is given."""
        return f"{self.source.name[:40]}-{next(iter(self.inputs), 'distilled')[:23]}"

    @property
    def provenance(self) -> str:
        name, version = self.source.name, self.source.version
        return f"Distilled from {len(self.runs)} approved runs of {name} (version {version})."


def distil(task: Task, wordings: Sequence[str], encoder: Encoder) -> tuple[Flow, Distilled]:
    """`wordings` are added to those of the runs' questions."""
    source, planner = task[0].flow, task[0].planner
    if wordings and not planner:
        raise InvalidInput(f"These runs of {source.name} planned nothing, so drop --asked-as.")
    names = variable_types(source.definition)
    plan = fixed_plan(task, wordings, names, encoder) if planner else None
    runs = plan.runs if plan else task
    flow, closed = pruned(source.definition, {branch for run in runs for branch in run.branches})
    if not (plan or closed):
        raise InvalidInput(
            f"These {len(runs)} runs of {source.name} planned nothing, and every branch that they "
            "didn't take ends the run or serves a rule, a decision or a review. Nothing can go."
        )
    steps = {name: _with_origin(name, step, runs) for name, step in flow.steps.items()}
    flow = flow.model_copy(update={"steps": steps, "draft": True})
    account = Distilled(
        source=source.version,
        runs=[run.id for run in runs],
        example=runs[0].question,
        closed=closed,
        removed=[name for name in source.definition.steps if name not in steps],
        left_out=+Counter({"their subject wasn't clear": len(task) - len(runs)}),
    )
    if plan and planner:
        flow = _with_plan(flow, planner, plan)
        fixed = {"inputs": [*plan.inputs], "kept": plan.kept, "dropped": plan.dropped}
        account = account.model_copy(update=fixed)
    return source.model_copy(update={"definition": flow}), account


def _with_origin(name: str, step: Step, runs: Sequence[ApprovedRun]) -> Step:
    ids = [run.id for run in runs if name in run.steps][:_MOST_NAMED]
    origin = (step.origin or DraftOrigin()).model_copy(update={"runs": ids})
    return step.model_copy(update={"origin": origin}) if ids else step


def _with_plan(flow: Definition, planner: str, plan: FixedPlan) -> Definition:
    questions = [
        FixedQuestion(ask=each.ask, origin=DraftOrigin(runs=each.runs[:_MOST_NAMED]))
        for each in plan.kept
    ]
    step = flow.steps[planner].model_copy(update={"questions": questions})
    asks = " ".join(each.ask for each in plan.kept).replace("{", "<").replace("}", ">")
    fields = {
        "description": f"Answers the same questions each time: {asks}",
        "inputs": flow.inputs | plan.inputs,
        "asked_as": plan.asked_as or flow.asked_as,
        "steps": flow.steps | {planner: step},
    }
    return flow.model_copy(update=fields)
