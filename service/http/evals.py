"""Evals as jobs, on a collection as it stands."""

from asyncio import to_thread
from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile
from fastapi.responses import HTMLResponse, PlainTextResponse
from pydantic import BaseModel

from core.errors import InvalidInput
from core.text.files import decode
from core.validation import Text
from eval.reporting.report import Report, page_of, report_on
from eval.suites.format import Case, read_cases
from eval.tuning.sweep import ThresholdSweep
from service.app.application import Application
from service.app.eval_records import EvalJob, EvalJobOptions
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection, Page, Paging
from service.http.tuning import replayed

routes = APIRouter(prefix="/evals", tags=["tuning"])

# The page quotes documents, and is served from where a session's cookie is sent.
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'"}


class NewEval(InCollection, EvalJobOptions):
    questions: list[Case] = []
    """As a suite's `questions.jsonl` has them."""


class EvalUpload(InCollection, EvalJobOptions):
    file: UploadFile
    """A suite's `questions.csv` or `questions.jsonl`."""


class EvalListing(InCollection, Paging):
    pass


class EvalPage(Page):
    evals: list[EvalJob]


class DeletedEval(BaseModel):
    id: str


def _named_eval(id: Text, app: App, caller: CurrentCaller) -> EvalJob:
    return app.evals.get(id, caller)


NamedEval = Annotated[EvalJob, Depends(_named_eval)]


@routes.post("", status_code=202)
def start_eval(body: NewEval, app: App, caller: CurrentCaller, response: Response) -> EvalJob:
    """Queue an eval of questions that are sent, drafted, collected from feedback, or all three."""
    caller.require_unlimited_admin(body.collection, "An eval")
    return _accepted(app, body, body.questions, "questions", response)


@routes.post("/upload", status_code=202)
def upload_eval(
    form: Annotated[EvalUpload, Form(media_type="multipart/form-data")],
    app: App,
    caller: CurrentCaller,
    response: Response,
) -> EvalJob:
    """The same, with the questions in a file."""
    caller.require_unlimited_admin(form.collection, "An eval")
    name = form.file.filename or "The file"
    if not name.lower().endswith((".csv", ".tsv", ".jsonl", ".ndjson")):
        raise InvalidInput(f"{name} can't be read as questions. Save it as .csv or .jsonl.")
    cases = read_cases(decode(form.file.file.read(), name), name)
    return _accepted(app, form, cases, name, response)


@routes.get("")
def list_evals(
    listing: Annotated[EvalListing, Query()], app: App, caller: CurrentCaller
) -> EvalPage:
    """One page, newest first."""
    caller.require_unlimited_admin(listing.collection, "An eval")
    found, total = app.stores.evals.newest(listing.collection, listing.limit, listing.offset)
    evals = [*map(EvalJob.of, found)]
    return EvalPage(evals=evals, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/{id}")
def get_eval(job: NamedEval) -> EvalJob:
    return job


@routes.post("/{id}/cancel")
def cancel_eval(job: NamedEval, app: App, caller: CurrentCaller) -> EvalJob:
    """Its results so far stay. An eval that has ended is left as it is."""
    app.stores.evals.move(job.id, "cancelled")
    return app.evals.get(job.id, caller)


@routes.delete("/{id}")
def delete_eval(job: NamedEval, app: App) -> DeletedEval:
    app.stores.evals.remove(job.id)
    return DeletedEval(id=job.id)


@routes.get("/{id}/questions", response_class=PlainTextResponse)
def get_eval_questions(job: NamedEval, app: App) -> PlainTextResponse:
    """As a suite's `questions.jsonl`, to read, correct and upload again."""
    return _lines(case.model_dump_json(exclude_none=True) for case in app.evals.cases(job))


@routes.get("/{id}/records", response_class=PlainTextResponse)
def get_eval_records(job: NamedEval, app: App) -> PlainTextResponse:
    """As `trivium eval` writes `records.jsonl`."""
    return _lines(record.model_dump_json() for record in app.evals.records(job))


@routes.get("/{id}/report")
def get_eval_report(job: NamedEval, app: App) -> Report:
    """As `trivium eval` writes `report.json`, of the questions asked so far."""
    return report_on(app.evals.records(job), job.setup)


@routes.get("/{id}/report.html", response_class=HTMLResponse)
def get_eval_page(job: NamedEval, app: App) -> HTMLResponse:
    records = app.evals.records(job)
    return HTMLResponse(page_of(report_on(records, job.setup), records), headers=_INERT)


@routes.get("/{id}/tuning")
async def get_eval_tuning(job: NamedEval, app: App) -> ThresholdSweep:
    """What `POST /tune` gives for its records. `POST /thresholds` applies `tuning.best`."""
    return await replayed(await to_thread(app.evals.records, job), job.collection, app)


def _accepted(
    app: Application, asked: NewEval | EvalUpload, cases: list[Case], place: str, response: Response
) -> EvalJob:
    options = EvalJobOptions(**asked.model_dump(include={*EvalJobOptions.model_fields}))
    job = app.evals.add(asked.collection, cases, options, place)
    response.headers["Location"] = f"/evals/{job.id}"
    return job


def _lines(lines: Iterable[str]) -> PlainTextResponse:
    """As plain text, since generated clients know no media type for JSON Lines."""
    text = "".join(f"{line}\n" for line in lines)
    return PlainTextResponse(text, headers={"X-Content-Type-Options": "nosniff"})
