"""A request's inputs, checked against those that its flow declares."""

from core.errors import InvalidInput
from core.validation import unknown_name
from router.contracts.request import QueryRequest
from router.flows.library import Flow
from router.flows.templates import read_from
from router.flows.values import Value


def read_inputs(flow: Flow, request: QueryRequest) -> dict[str, Value]:
    """Those sent, then those in the question's wording, then the defaults."""
    declared, wordings = flow.definition.inputs, flow.definition.asked_as
    worded = next(filter(None, (read_from(request.query, each) for each in wordings)), {})
    given: dict[str, Value] = {**worded, **request.inputs}
    problems = [
        unknown_name("input", name, declared) if declared else f"it takes none, not {name[:80]!r}"
        for name in given
        if name not in declared
    ]
    values = {}
    for name, input_ in declared.items():
        try:
            if (value := given.get(name, input_.default)) is None:
                raise ValueError(f"is required ({input_.description or input_.type})")
            values[name] = input_.accept(value)
        except ValueError as error:
            problems.append(f"{name}: {error}")
    if problems:
        hint = f" Send them, or ask as {wordings[0]!r}." if wordings and not worded else ""
        said = "; ".join(problems[:5])
        said += "" if said.endswith("?") else "."
        raise InvalidInput(f"Bad inputs for the flow {flow.name!r}: {said}{hint}")
    return values
