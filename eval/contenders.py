"""What an eval compares: `auto`, a route, or a flow, which is written `flow:NAME`."""

from typing import NamedTuple

from eval.suites import Case
from router.flows.library import Flow, Library, load_flow
from router.request import QueryRequest, check_route

FLOW = "flow:"


class Contender(NamedTuple):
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


def contender(written: str, flows: Library) -> Contender:
    """A flow may also be given by its file, and be a draft. Raises ValueError for a bad route."""
    if not written.startswith(FLOW):
        return Contender(check_route(written))
    flow = load_flow(flows.locate(written.removeprefix(FLOW)))
    return Contender(FLOW + flow.name, flow)
