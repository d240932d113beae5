"""Background jobs."""

from typing import Annotated

from fastapi import APIRouter, Query

from core.validation import Text
from indexers.pipeline.jobs import Job
from service.http.guard import CurrentCaller
from service.http.parameters import AcrossCollections, App, Page

routes = APIRouter(prefix="/jobs", tags=["jobs"])


class JobListing(AcrossCollections):
    only_failures: bool = False
    """Those that failed, or couldn't read some of their files."""


class JobPage(Page):
    jobs: list[Job]


@routes.get("")
def list_jobs(listing: Annotated[JobListing, Query()], app: App, caller: CurrentCaller) -> JobPage:
    """One page of jobs, newest first."""
    within = caller.readable(listing.collection)
    found, total = app.stores.jobs.newest(
        within, listing.limit, listing.offset, listing.only_failures
    )
    jobs = [Job.of(each) for each in found]
    return JobPage(jobs=jobs, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/{id}")
def get_job(id: Text, app: App, caller: CurrentCaller) -> Job:
    return app.jobs.get(id, caller.access)


@routes.post("/{id}/cancel")
def cancel_job(id: Text, app: App, caller: CurrentCaller) -> Job:
    """What it has indexed stays. A job that has ended is left as it is."""
    caller.require("write", app.jobs.get(id, caller.access).collection)
    return app.jobs.cancel(app.jobs.get(id, caller.access).id)  # as a writer may see it
