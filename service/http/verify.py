"""`POST /verify`."""

from fastapi import APIRouter, Request

from router.contracts.verification import Verification, VerifyRequest
from service.http.guard import CurrentCaller
from service.http.hangups import unless_caller_leaves
from service.http.parameters import App

routes = APIRouter(tags=["query"])


@routes.post("/verify")
async def verify(
    request: VerifyRequest, connection: Request, app: App, caller: CurrentCaller
) -> Verification:
    """Check an answer against passages, claim by claim. It needs no collection."""
    return await unless_caller_leaves(connection, app.verify(request, caller))
