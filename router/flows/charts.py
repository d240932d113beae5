"""A flow as something to draw: its steps and its labelled branches."""

import re
from collections.abc import Sequence
from itertools import pairwise

from router.contracts.response import Attempt, Part
from router.contracts.routing import AUTO_ROUTES, LADDER
from router.flows.conditions import in_words
from router.flows.format import ABSTAIN, END, Branch, branch_id
from router.flows.library import Flow
from router.flows.values import Input


class ChartStep(Part):
    name: str
    kind: str
    """What it does. `end` and `abstain` are their own kinds."""
    description: str = ""


class ChartBranch(Part):
    id: str
    source: str
    target: str
    label: str = ""


class Chart(Part):
    name: str | None
    """Null for the default pipeline."""
    version: str | None
    description: str
    inputs: dict[str, Input] = {}
    start: str
    steps: list[ChartStep]
    branches: list[ChartBranch]


def chart_of(flow: Flow) -> Chart:
    definition = flow.definition
    branches = [
        ChartBranch(id=branch_id(name, n), source=name, target=branch.to, label=_label(branch, n))
        for name, step in definition.steps.items()
        for n, branch in enumerate(step.branches)
    ]
    steps = [
        ChartStep(name=name, kind=step.do, description=step.description)
        for name, step in definition.steps.items()
    ]
    return Chart(
        **flow.version.model_dump(),
        description=definition.description,
        inputs=definition.inputs,
        start=definition.first,
        steps=[*steps, *_endings(branches)],
        branches=branches,
    )


def default_chart() -> Chart:
    """The default pipeline isn't a flow, but its branches are drawn and counted alike."""
    pairs = [("classify", target) for target in (*AUTO_ROUTES, ABSTAIN)]
    for route in AUTO_ROUTES:
        onward = LADDER[LADDER.index(route) + 1 :][:1] if route in LADDER else LADDER
        pairs += [(route, target) for target in (END, *onward, ABSTAIN)]
    branches = [ChartBranch(id=f"{a}/{b}", source=a, target=b) for a, b in pairs]
    routes = (ChartStep(name=route, kind="route") for route in AUTO_ROUTES)
    return Chart(
        name=None,
        version=None,
        description="The default pipeline.",
        start="classify",
        steps=[ChartStep(name="classify", kind="classify"), *routes, *_endings(branches)],
        branches=branches,
    )


def default_branches(status: str, attempts: Sequence[Attempt]) -> list[str]:
    is_untried = status == "abstained" and all(each.support is None for each in attempts)
    routes = [] if is_untried else [attempt.route for attempt in attempts]
    ending = {"abstained": [ABSTAIN], "failed": []}.get(status, [END])
    return [f"{a}/{b}" for a, b in pairwise(["classify", *routes, *ending])]


def mermaid(chart: Chart) -> str:
    """Nodes are numbered, since `end` and other names are Mermaid's own words."""
    ids = {step.name: f"s{number}" for number, step in enumerate(chart.steps)}
    lines = ["flowchart TD"]
    for step in chart.steps:
        text = step.name if step.name == step.kind else f"{step.name}: {step.kind}"
        shape = "([{}])" if step.kind in (END, ABSTAIN) else "[{}]"
        lines.append(f"    {ids[step.name]}{shape.format(_quoted(text))}")
    for branch in chart.branches:
        label = f"|{_quoted(branch.label)}|" if branch.label else ""
        lines.append(f"    {ids[branch.source]} -->{label} {ids[branch.target]}")
    return "\n".join(lines)


def _label(branch: Branch, place: int) -> str:
    bound = f"at most {branch.max_times}×" if branch.max_times else ""
    return ", ".join(filter(None, [in_words(branch.when), bound])) or "otherwise" * bool(place)


def _endings(branches: Sequence[ChartBranch]) -> list[ChartStep]:
    targets = {branch.target for branch in branches}
    return [ChartStep(name=name, kind=name) for name in (END, ABSTAIN) if name in targets]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["#<>&`|\n]', lambda found: f"#{ord(found[0])};", text) + '"'
