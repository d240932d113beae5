"""What a distilled flow gains and costs, on other subjects than those that it was distilled from.

    python -m benchmarks.distilling

The built-in model answers throughout. In the first round it splits questions too. In the second
the `plan` role is played by a loopback server, which always knows what a briefing needs.
"""

import asyncio
import json
import re
import tempfile
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import cycle
from pathlib import Path
from statistics import mean, median
from typing import Any

from pydantic import BaseModel

from benchmarks.tables import heading, percent, row
from core.progress import unwatched
from core.records.documents import DEFAULT_COLLECTION, Document
from core.text.citations import without_marks
from core.text.files import parse_jsonl, read_text
from eval.harness.records import Record
from eval.harness.runner import EvalPlan, Runner
from eval.harness.variants import variant
from eval.metrics.scores import contains
from eval.procedures.drafts import write_draft
from eval.suites.format import Case, Suite
from router.contracts.request import QueryRequest
from router.contracts.response import QueryResponse
from router.contracts.routing import AUTO
from router.engine import Engine
from router.runs.records import Feedback
from service.app.application import Application, open_application
from service.app.distilling import Choice, distil_runs
from service.config import Config
from tests.remote_model import RemoteModel, Reply

FOLDER = Path(__file__).parent / "suites" / "briefings"
DISTILLED_FROM = 8
IN_FULL = [
    "Where is {} based, what does it supply, what is its lead time, and who is our contact there?",
    "Give me the town, product, lead time and contact of {}.",
    "What does {0} supply? Where is {0} based? Who is our contact at {0}? "
    "What is the lead time of {0}?",
]
TERSE = ["Brief me on {}", "What should I know about the supplier {}?"]
PLANNED = [
    ["Where is {} based?", "In which town is {} located?"],
    ["What does {} supply?", "Which goods do we buy from {}?"],
    ["What is the lead time of {}?", "How many days does {} take to deliver?"],
    ["Who is our contact at {}?", "Who manages our account at {}?"],
]
SOMETIMES_PLANNED = "When was {} last audited?"


class Supplier(BaseModel):
    name: str
    facts: list[str]

    def share_in(self, answer: str | None) -> float:
        return mean(contains(without_marks(answer or ""), fact) for fact in self.facts)


SUPPLIERS = list(parse_jsonl(read_text(FOLDER / "suppliers.jsonl"), "suppliers", Supplier))
DOCUMENTS = list(parse_jsonl(read_text(FOLDER / "corpus.jsonl"), "corpus", Document))
SEEN, HELD_OUT = SUPPLIERS[:DISTILLED_FROM], SUPPLIERS[DISTILLED_FROM:]


class CountingEngine:
    """Notes each answer's model calls and processor time, which an eval's records leave out."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.admit = engine, engine.admit
        self.counts: list[tuple[int, float]] = []

    async def run(self, request: QueryRequest, *rest: Any) -> QueryResponse:
        before = time.process_time()
        response = await self._engine.run(request, *rest)
        if request.synthesize:
            self.counts.append((response.usage.llm_calls, time.process_time() - before))
        return response


def played_plan(body: dict[str, Any]) -> Reply:
    """Its wordings vary with the supplier. It reports no usage, so the tokens are estimated."""
    name = re.search("|".join(s.name for s in SUPPLIERS), body["messages"][-1]["content"])[0]
    dice = zlib.crc32(name.encode())
    parts = [wordings[dice >> place & 1] for place, wordings in enumerate(PLANNED)]
    parts += [SOMETIMES_PLANNED] * (dice >> len(PLANNED) & 3 == 0)
    return Reply(json.dumps({"questions": [part.format(name) for part in parts]}), usage=None)


@contextmanager
def application(**sections: Any) -> Iterator[Application]:
    with (
        tempfile.TemporaryDirectory() as folder,
        open_application(Config.model_validate(sections), Path(folder)) as app,
    ):
        app.indexer.add(DEFAULT_COLLECTION, DOCUMENTS)
        yield app


def distilled(app: Application, loop: asyncio.Runner, wordings: Sequence[str]) -> Path:
    """From the runs that gave most of the facts."""
    for supplier, wording in zip(SEEN, cycle(wordings)):
        request = QueryRequest(query=wording.format(supplier.name), flow="research")
        response = loop.run(app.query(request.model_copy(update={"cache": False})))
        if supplier.share_in(response.answer) > 0.5:
            app.give_feedback(response.run_id, Feedback(verdict="approved"))
    asked_as = [wording.format("{supplier}") for wording in TERSE]
    choice, encoder = Choice(DEFAULT_COLLECTION), app.models.encoder
    flow, account = distil_runs(app.stores.database, choice, asked_as, encoder)
    file = app.folder.path / "distilled.yaml"
    write_draft(file, flow, account.provenance, account.example, DEFAULT_COLLECTION)
    print(f"\n{account.provenance}")
    for verb, questions in (("Kept", account.kept), ("Dropped", account.dropped)):
        print(f"{verb}: {[question.ask for question in questions]}")
    return file


def measure(
    app: Application, loop: asyncio.Runner, routes: Sequence[str], label: str, wordings: list[str]
) -> None:
    """The supplier is also sent as an input, for wordings that no approved run had."""
    cases = [
        Case(question=wording.format(s.name), id=s.name, inputs={"supplier": s.name})
        for s, wording in zip(HELD_OUT, cycle(wordings))
    ]
    variants = [variant(route, app.flows) for route in routes]
    flows = {each.name: each.flow for each in variants if each.flow}
    plan = EvalPlan([Suite("briefings", DOCUMENTS, cases)], [c.name for c in variants], flows=flows)
    engine, records = CountingEngine(app.engine), list[Record]()
    Runner(lambda _: nullcontext(engine), None, 1, unwatched).run(loop, plan, [], records.append)
    for name in plan.routes:
        own = [(r, n) for r, n in zip(records, engine.counts, strict=True) if r.route == name]
        shares = [s.share_in(r.answer) for s, (r, _) in zip(HELD_OUT, own, strict=True)]
        row(
            *(label, f"`{name}`", percent(mean(shares))),
            f"{mean(record.tokens for record, _ in own):.0f}",
            f"{mean(calls for _, (calls, _) in own):.1f}",
            f"{mean(seconds for _, (_, seconds) in own):.1f}",
            f"{median(record.latency_ms for record, _ in own):.0f}",
        )


def main() -> None:
    columns = "Question", "Answered by", "Facts (%)", "Tokens", "Model calls", "CPU s", "Median ms"
    with asyncio.Runner() as loop, RemoteModel() as remote:
        with application() as app:
            routes = [AUTO, "flow:research", f"flow:{distilled(app, loop, IN_FULL)}"]
            heading(*columns)
            measure(app, loop, routes, "In full", IN_FULL)
            measure(app, loop, routes, "Terse", TERSE)
        remote.script(played_plan)
        planner = {"model": "openai/played", "api_base": remote.url, "api_key": "none"}
        with application(llm={"roles": {"plan": planner}}) as app:
            routes = ["flow:research", f"flow:{distilled(app, loop, TERSE)}"]
            heading(*columns)
            measure(app, loop, routes, "Terse, with a played planner", TERSE)
        remote.shutdown()


if __name__ == "__main__":
    main()
