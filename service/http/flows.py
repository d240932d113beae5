"""Flows, and the runs that they have paused for review."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel

from core.validation import Text
from router.contracts.request import FLOW_NAME
from router.contracts.response import QueryResponse
from router.flows.charts import Chart, chart_of
from router.flows.format import json_schema
from router.flows.library import FlowSummary
from router.flows.pausing import ReviewDecision
from router.runs.records import Review
from service.http.guard import CurrentCaller
from service.http.parameters import AcrossCollections, App, Page

routes = APIRouter(tags=["flows"])


class FlowList(BaseModel):
    flows: list[FlowSummary]


class ReviewPage(Page):
    reviews: list[Review]


@routes.get("/flows")
def list_flows(app: App, caller: CurrentCaller) -> FlowList:
    """The shipped flows and your own, with their inputs."""
    return FlowList(flows=app.flows.summaries())


@routes.get("/flows/schema.json")
def get_flow_schema(app: App, caller: CurrentCaller) -> dict[str, Any]:
    """The JSON Schema of a flow's file."""
    return json_schema(app.flows.routes)


@routes.get("/flows/{name}")
def get_flow(
    name: Annotated[str, Path(pattern=FLOW_NAME)], app: App, caller: CurrentCaller
) -> Chart:
    """A flow's steps and branches."""
    return chart_of(app.flows.named(name))


@routes.get("/reviews")
def list_reviews(
    listing: Annotated[AcrossCollections, Query()], app: App, caller: CurrentCaller
) -> ReviewPage:
    """The runs that wait for a review, oldest first, with their drafts."""
    caller.require("write")
    within = caller.readable(listing.collection)
    found, total = app.reviews.waiting(within, listing.limit, listing.offset)
    return ReviewPage(reviews=found, total=total, limit=listing.limit, offset=listing.offset)


@routes.post("/reviews/{id}")
async def decide_review(
    id: Text, verdict: ReviewDecision, app: App, caller: CurrentCaller
) -> QueryResponse:
    """Approve, edit or reject, once. The run goes on, and this is its response."""
    caller.require("write")
    return await app.decide_review(id, verdict, caller)
