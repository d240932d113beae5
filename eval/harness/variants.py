"""What an eval compares: `auto`, a route, or a flow, which is written `flow:NAME`."""

from typing import NamedTuple

from eval.suites.format import Case
from router.contracts.request import QueryRequest
from router.contracts.routing import AUTO, check_route
from router.flows.library import Flow, Library

FLOW = "flow:"


class Variant(NamedTuple):
    name: str
    """As records and reports have it."""
    flow: Flow | None = None

    def request(self, case: Case) -> QueryRequest:
        """One suite can serve flows that declare different inputs."""
        if not self.flow:
            return QueryRequest(query=case.question, route=self.name, filter=case.filter)
        inputs = {k: v for k, v in case.inputs.items() if k in self.flow.definition.inputs}
        return QueryRequest(
            query=case.question, flow=self.flow.name, inputs=inputs, filter=case.filter
        )


def variant(written: str, flows: Library) -> Variant:
    """A flow may also be given by its file, and be a draft. Raises ValueError for a bad route."""
    if not written.startswith(FLOW):
        return Variant(check_route(written, [AUTO, *flows.routes]))
    flow = flows.load(flows.locate(written.removeprefix(FLOW)))
    return Variant(FLOW + flow.name, flow)
