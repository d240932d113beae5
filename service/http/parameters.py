"""What the handlers have in common: the application, and the query string's parameters."""

from typing import Annotated

from fastapi import Depends, Request
from pydantic import BaseModel, Field

from core.errors import Starting
from core.records.documents import DEFAULT_COLLECTION, CollectionName
from core.validation import Strict
from service.app.application import Application


class InCollection(Strict):
    collection: CollectionName = DEFAULT_COLLECTION


class Paging(Strict):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**12)


class AcrossCollections(Paging):
    collection: CollectionName | None = None


class Page(BaseModel):
    total: int
    limit: int
    offset: int


async def ready_application(request: Request) -> Application:
    application: Application = request.app.state.application
    if not application.is_ready:
        raise Starting(
            "Trivium is still loading its models or indexing. Wait until /health is 200."
        )
    return application


App = Annotated[Application, Depends(ready_application)]
