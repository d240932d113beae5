"""Closes the branches that no run took, so that a run which meets one abstains."""

from collections.abc import Collection

from router.contracts.response import Part
from router.flows.checks import reachable
from router.flows.conditions import in_words
from router.flows.format import ABSTAIN, END, Branch, Definition, Step, branch_id

_GATES = ("rule", "decide", "review")
_OUTCOMES = ("decision", "confidence", "because", "review")


class Closed(Part):
    step: str
    when: str
    """Empty for the branch that is taken otherwise."""
    led_to: str


def pruned(flow: Definition, taken: Collection[str]) -> tuple[Definition, list[Closed]]:
    """Branches keep their conditions: without one, a run would slip past it to the next branch."""
    closed: list[Closed] = []
    steps = {}
    for name, step in flow.steps.items():
        shut = _untaken(flow, name, taken)
        closed += [Closed(step=name, when=in_words(b.when), led_to=b.to) for b in shut.values()]
        branches = [
            Branch(to=ABSTAIN, when=b.when) if n in shut else b for n, b in enumerate(step.next)
        ]
        steps[name] = step.model_copy(update={"next": _shortest(branches)}) if shut else step
    reached = reachable(flow.model_copy(update={"steps": steps}), [flow.first])
    left = {name: step for name, step in steps.items() if name in reached}
    return flow.model_copy(update={"steps": left}), closed


def _untaken(flow: Definition, name: str, taken: Collection[str]) -> dict[int, Branch]:
    """By their places, but for those that lead to a gate or carry out what one decided."""
    step = flow.steps[name]
    unused = {n: b for n, b in enumerate(step.branches) if branch_id(name, n) not in taken}
    if len(unused) == len(step.branches) or _obeys_a_gate(step):
        return {}  # of a step that no run reached, the runs say nothing
    return {
        place: branch
        for place, branch in unused.items()
        if branch.to not in (END, ABSTAIN)
        and not any(flow.steps[each].do in _GATES for each in reachable(flow, [branch.to]))
    }


def _obeys_a_gate(step: Step) -> bool:
    tested = {variable.partition(".")[0] for branch in step.next for variable in branch.when}
    return step.do in _GATES or not tested.isdisjoint(_OUTCOMES)


def _shortest(branches: list[Branch]) -> list[Branch]:
    """Without the tests that can no longer change where a run goes."""
    always = next(n for n, branch in enumerate(branches) if not (branch.when or branch.max_times))
    earlier, last = branches[:always], branches[always]
    while earlier and earlier[-1].to == last.to == ABSTAIN:
        earlier.pop()
    return [*earlier, last]
