"""What a schema can't check: that a flow always ends, and that each step has what it needs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from core.validation import unknown_name
from router.contracts.routing import AUTO
from router.flows import conditions
from router.flows.format import (
    ABSTAIN,
    END,
    UNDECIDED,
    Definition,
    FanOutStep,
    RetrieveStep,
    ReviewStep,
    RuleStep,
    Step,
    SynthesizeStep,
)
from router.flows.state import variable_types
from router.flows.templates import names_in
from router.flows.values import Variable

Place = tuple[str | int, ...]

# One of these must come before it, whichever way the run goes.
_NEEDS = {
    "merge": ("fan_out",),
    "decide": ("retrieve", "merge"),
    "synthesize": ("retrieve", "merge"),
    "verify": ("synthesize",),
    "review": ("synthesize", "decide", "rule"),
}


class Flaw(NamedTuple):
    place: Place
    message: str


def flaws(flow: Definition, routes: Collection[str]) -> list[Flaw]:
    types = variable_types(flow, routes)
    own = [flaw for name in flow.steps for flaw in _in_step(flow, name, types)]
    own += _in_routes(flow, [AUTO, *routes])
    targets = list(_in_targets(flow))
    return [*_in_names(flow, types), *own, *(targets or [*_in_order(flow), *_in_loops(flow)])]


def _in_names(flow: Definition, types: Mapping[str, Variable]) -> Iterator[Flaw]:
    for name in flow.steps.keys() & {END, ABSTAIN}:
        yield Flaw(("steps", name), f"{name} is how a flow ends; give the step another name")
    for name, declared in flow.inputs.items():
        if types[name] is not declared:
            yield Flaw(("inputs", name), f"{name} is a flow's own variable; rename the input")
    for number, wording in enumerate(flow.asked_as):
        for name in set(names_in(wording)) - flow.inputs.keys():
            yield Flaw(("asked_as", number), unknown_name("input", name, flow.inputs))


def _in_routes(flow: Definition, known: Collection[str]) -> Iterator[Flaw]:
    for name, step in flow.steps.items():
        named: dict[Place, str] = {("route",): step.route} if isinstance(step, RetrieveStep) else {}
        if isinstance(step, FanOutStep):
            named = {("routes", n): route for n, route in enumerate(step.routes)}
            named |= {("questions", n, "route"): q.route for n, q in enumerate(step.questions)}
        for place, route in named.items():
            if route not in known:
                yield Flaw(("steps", name, *place), unknown_name("route", route, known))


def _in_step(flow: Definition, name: str, types: Mapping[str, Variable]) -> Iterator[Flaw]:
    step, here = flow.steps[name], ("steps", name)
    whens = {("next", n): branch.when for n, branch in enumerate(step.next)}
    if isinstance(step, RuleStep):
        whens |= {("rules", n): rule.when for n, rule in enumerate(step.rules)}
    for place, when in whens.items():
        for variable, test in when.items():
            for flaw in conditions.flaws(variable, test, types):
                yield Flaw((*here, *place, "when", variable), flaw)
    for field, templates in step.templates.items():
        if any("{{" + name + "}}" in text for text in templates for name in names_in(text)):
            yield Flaw((*here, field), "write a variable in single braces, as {name}")
        for unknown in {each for text in templates for each in names_in(text)} - types.keys():
            yield Flaw((*here, field), unknown_name("variable", unknown, types))
    if UNDECIDED in flow.choices(name):
        yield Flaw(here, f"{UNDECIDED} means that nothing was decided; rename that outcome")
    *earlier, last = (bool(branch.when or branch.max_times) for branch in step.next)
    if last:
        message = "the last branch is where to go otherwise, so it has no when or max_times"
        yield Flaw((*here, "next", len(earlier)), message)
    if not all(earlier):
        message = "this branch is always taken, so those after it never are"
        yield Flaw((*here, "next", earlier.index(False)), message)


def _in_targets(flow: Definition) -> Iterator[Flaw]:
    steps, anywhere = [*flow.steps], [*flow.steps, END, ABSTAIN]
    if flow.first not in steps:
        yield Flaw(("start",), unknown_name("step", flow.first, steps))
    for name, step in flow.steps.items():
        for n, branch in enumerate(step.next):
            if branch.to not in anywhere:
                message = unknown_name("step", branch.to, anywhere)
                yield Flaw(("steps", name, "next", n, "to"), message)
        if isinstance(step, ReviewStep) and step.back not in steps:
            yield Flaw(("steps", name, "back"), unknown_name("step", step.back, steps))


def _in_order(flow: Definition) -> Iterator[Flaw]:
    reached = reachable(flow, [flow.first])
    for name, step in flow.steps.items():
        here, needs = ("steps", name), _needs(step)
        targets = [branch.to for branch in step.branches]
        if name not in reached:
            yield Flaw(here, f"no branch leads here from {flow.first}")
        elif needs and name in _reachable_without(flow, [flow.first], needs):
            yield Flaw(here, f"a run can get here with no {' or '.join(needs)} step before it")
        if step.do == "fan_out" and name in reachable(flow, targets):
            yield Flaw(here, "workers are dispatched once, so a fan_out can't be inside a loop")
        if step.do == "review":
            resumed = _reachable_without(flow, targets, ["fan_out"])
            for merge in (each for each in resumed if flow.steps[each].do == "merge"):
                yield Flaw(("steps", merge), f"workers' results don't outlast {name}; merge first")


def _in_loops(flow: Definition) -> Iterator[Flaw]:
    unbounded = {
        name: [branch.to for branch in step.branches if not branch.max_times]
        for name, step in flow.steps.items()
    }
    try:
        TopologicalSorter(unbounded).prepare()
    except CycleError as error:
        loop = error.args[1][::-1]
        latest = max(loop, key=list(flow.steps).index)
        message = f"the loop {' → '.join(loop)} has no bound; give one of its branches max_times"
        yield Flaw(("steps", latest, "next"), message)


def _needs(step: Step) -> tuple[str, ...]:
    if isinstance(step, SynthesizeStep) and step.text:
        return ()
    if isinstance(step, SynthesizeStep) and step.style == "list":
        return ("merge",)
    return _NEEDS.get(step.do, ())


def _reachable_without(flow: Definition, starts: list[str], kinds: Collection[str]) -> set[str]:
    return reachable(flow, starts, lambda step: step.do not in kinds)


def reachable(
    flow: Definition, starts: Iterable[str], passes: Callable[[Step], bool] = lambda _: True
) -> set[str]:
    """Going on only from the steps that `passes`."""
    found: set[str] = set()
    waiting = list(starts)
    while waiting:
        if (name := waiting.pop()) in flow.steps and name not in found:
            found.add(name)
            step = flow.steps[name]
            waiting += [branch.to for branch in step.branches if passes(step)]
    return found
