"""Holds a compiled flow to its procedure: each step cites lines that bear its figures out."""

from collections.abc import Iterator

from core.text.dates import dates_in
from core.text.numbers import numbers_in, unstated_in
from eval.procedures.written import Procedure
from router.flows.conditions import Condition, InputReference, Test
from router.flows.format import Definition, DraftOrigin, FanOutStep, RuleStep, Step, SynthesizeStep
from router.flows.templates import filled, names_in
from router.flows.values import Value, as_text

MOST_LINES = 12  # or citing the whole file would bear any figure out


def unfounded(flow: Definition, procedure: Procedure) -> list[str]:
    """Each problem, in words that the model can act on."""
    return [
        f"steps.{name}: {problem}"
        for name, step in flow.steps.items()
        for problem in _problems(step, flow, procedure)
    ]


def quoted(flow: Definition, procedure: Procedure) -> Definition:
    """Whatever else the model put in an origin is dropped."""
    steps = {}
    for name, step in flow.steps.items():
        lines = _lines(step)
        fields: dict[str, object] = {
            "origin": DraftOrigin(lines=lines, quote=procedure.quote(*lines))
        }
        if isinstance(step, FanOutStep):
            fields["questions"] = [q.model_copy(update={"origin": None}) for q in step.questions]
        steps[name] = step.model_copy(update=fields)
    return flow.model_copy(update={"steps": steps})


def uncited(flow: Definition, procedure: Procedure) -> list[int]:
    """The lines of prose that no step cites, where a reader should look for what was missed."""
    spans = [_lines(step) for step in flow.steps.values()]
    return [
        number
        for number, line in enumerate(procedure.lines, 1)
        if any(map(str.isalnum, line)) and not line.lstrip().startswith("#")
        if not any(first <= number <= last for first, last in spans)
    ]


def _lines(step: Step) -> list[int]:
    return (step.origin and step.origin.lines) or []


def _problems(step: Step, flow: Definition, procedure: Procedure) -> Iterator[str]:
    if isinstance(step, RuleStep) and len(step.rules) != 1:
        yield "give each rule a step of its own, so that each has its own origin"
    if not _lines(step):
        yield "it needs origin: {lines: [FIRST, LAST]}"
        return
    (first, last), count = _lines(step), len(procedure.lines)
    if not 1 <= first <= last <= count:
        yield f"it cites lines {first} to {last}, but the procedure has lines 1 to {count}"
    elif last - first >= MOST_LINES:
        yield f"it cites lines {first} to {last}; cite the {MOST_LINES} or fewer that it rests on"
    elif not (quote := procedure.wording(first, last)):
        yield f"lines {first} to {last} are blank"
    else:
        for figure in dict.fromkeys(_unstated(step, flow, quote)):
            yield f"{figure} isn't in lines {first} to {last}; use the procedure's own figures"


def _unstated(step: Step, flow: Definition, quote: str) -> Iterator[str]:
    """Of the figures that it compares inputs with, or that it gives as its answer."""
    rules = step.rules if isinstance(step, RuleStep) else []
    for when in [*(rule.when for rule in rules), *(branch.when for branch in step.next)]:
        yield from _uncompared(when, flow, quote)
    said = [text for rule in rules for text in (rule.then, rule.because)]
    if isinstance(step, SynthesizeStep):
        said += [step.lead or "", step.text or ""]
    for text in said:
        yield from unstated_in(filled(text, dict.fromkeys(names_in(text), "")), quote)


def _uncompared(when: Condition, flow: Definition, quote: str) -> Iterator[str]:
    """A threshold for `confidence` or `support` is the flow's own, and no policy states it."""
    stated = {0, *numbers_in(quote)}
    for name in (name for name in when if name in flow.inputs):
        declared = flow.inputs[name]
        for value in _compared_with(when[name], flow):
            is_new_number = declared.is_numeric and abs(float(value)) not in stated
            if is_new_number or (declared.type == "date" and value not in dates_in(quote)):
                yield as_text(value)


def _compared_with(test: Test, flow: Definition) -> Iterator[Value]:
    """A limit that stands as another input's default is still the model's figure."""
    for _, operands in test.parts:
        for operand in operands if isinstance(operands, list) else [operands]:
            if not isinstance(operand, InputReference):
                yield operand
            elif (other := flow.inputs.get(operand.input)) and other.default is not None:
                yield other.default
