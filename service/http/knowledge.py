"""The knowledge graph: entities, the ways between them, communities, export and enrichment."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from core.stores.community_detection import LEVELS
from core.validation import Text
from indexers.pipeline.enrichment_records import Caps, EnrichEstimate
from indexers.pipeline.jobs import Job
from router.contracts.request import AsOf
from router.graph.communities import Community, CommunitySummary, community, list_communities
from router.graph.directory import NodeType
from router.graph.entities import Entity, EntitySummary, entity, list_entities
from router.graph.entity_paths import Step, shortest_path
from router.graph.graphml import graphml
from router.search.scope import Scope
from service.app.application import Application
from service.app.callers import Caller
from service.http.documents import accepted
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection, Page, Paging

routes = APIRouter(tags=["graph"])

_GRAPHML = "application/graphml+xml"
_XML = "text/xml"  # for clients and generators that don't know that type


class Viewpoint(InCollection):
    as_of: AsOf = None


class EntityListing(Viewpoint, Paging):
    search: Text = Field("", max_length=200)
    """A part of any of its names."""
    type: NodeType | None = None
    """Pages are listed only when `page` is asked for."""


class EntityPage(Page):
    entities: list[EntitySummary]


class Ends(Viewpoint):
    start: Text = Field(max_length=200)
    end: Text = Field(max_length=200)


class EntityPath(BaseModel):
    steps: list[Step]
    """Empty if no way of up to four steps was found."""


class CommunityListing(Viewpoint, Paging):
    level: int = Field(0, ge=0, lt=LEVELS)


class CommunityPage(Page):
    communities: list[CommunitySummary]


class EnrichRequest(InCollection, Caps):
    pass


@routes.get("/entities", operation_id="list_entities")
def get_entities(
    asked: Annotated[EntityListing, Query()], app: App, caller: CurrentCaller
) -> EntityPage:
    """One page, the most mentioned first."""
    found, total = list_entities(
        _scope(asked, app, caller), asked.search, asked.limit, asked.offset, asked.type
    )
    return EntityPage(entities=found, total=total, limit=asked.limit, offset=asked.offset)


@routes.get("/entities/{id:path}")
def get_entity(
    id: Text, asked: Annotated[Viewpoint, Query()], app: App, caller: CurrentCaller
) -> Entity:
    """By its id, or by any of its names."""
    return entity(_scope(asked, app, caller), id)


@routes.get("/paths")
def get_path(asked: Annotated[Ends, Query()], app: App, caller: CurrentCaller) -> EntityPath:
    """The shortest way between two entities."""
    return EntityPath(steps=shortest_path(_scope(asked, app, caller), asked.start, asked.end))


@routes.get("/communities", operation_id="list_communities")
def get_communities(
    asked: Annotated[CommunityListing, Query()], app: App, caller: CurrentCaller
) -> CommunityPage:
    """One page of one level, the largest first. Level 0 is the coarsest."""
    scope = _scope(asked, app, caller)
    found, total = list_communities(scope, asked.level, asked.limit, asked.offset)
    return CommunityPage(communities=found, total=total, limit=asked.limit, offset=asked.offset)


@routes.get("/communities/{id}")
def get_community(
    id: Text, asked: Annotated[Viewpoint, Query()], app: App, caller: CurrentCaller
) -> Community:
    """With its children, and its main documents and entities."""
    return community(_scope(asked, app, caller), id)


@routes.get(
    "/graph",
    response_class=Response,
    responses={200: {"content": {_GRAPHML: {}, _XML: {"schema": {"type": "string"}}}}},
)
def export_graph(
    asked: Annotated[Viewpoint, Query()], connection: Request, app: App, caller: CurrentCaller
) -> Response:
    """As GraphML."""
    media_type = _XML if _XML in connection.headers.get("accept", "") else _GRAPHML
    return Response(graphml(_scope(asked, app, caller)), media_type=media_type)


@routes.post("/enrich/estimate")
def estimate_enrichment(body: EnrichRequest, app: App, caller: CurrentCaller) -> EnrichEstimate:
    """Calls no model."""
    return app.enrichment(body.collection, _caps(body, caller)).estimate()


@routes.post("/enrich", status_code=202)
def enrich(body: EnrichRequest, app: App, caller: CurrentCaller, response: Response) -> Job:
    """Has a model extract facts and describe the communities, as a job."""
    return accepted(app.jobs.add_enrichment(body.collection, _caps(body, caller)), response)


def _scope(asked: Viewpoint, app: Application, caller: Caller) -> Scope:
    caller.require("read", asked.collection)
    return app.engine.scope(asked.collection, caller.access, as_of=asked.as_of)


def _caps(body: EnrichRequest, caller: Caller) -> Caps:
    caller.require_unlimited_admin(body.collection, "Enriching")
    return Caps(**body.model_dump(exclude={"collection"}))
