"""Adding, listing and deleting documents."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Json, WithJsonSchema

from core.errors import InvalidInput, TooLarge
from core.records.documents import Document, DocumentSummary, Metadata
from core.stores.jobs import Item
from core.text.files import check_encoding
from core.validation import Text, check_storable
from indexers.contracts import File
from indexers.parsers.formats import check_sizes
from indexers.parsers.process import ParserProcess
from indexers.pipeline.indexer import IngestResult
from indexers.pipeline.jobs import Job
from indexers.pipeline.uploads import read_upload
from indexers.sources.origins import as_sent
from service.app.application import Application
from service.http.bodies import UploadRoute, check_nesting
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection, Page, Paging

routes = APIRouter(prefix="/documents", tags=["documents"], route_class=UploadRoute)

Background = Annotated[bool, Query(description="Answer at once, with a job that does the work.")]
_FORM_TEXT = WithJsonSchema({"type": "string"})  # a form has no null: a client would send "None"
_WRITTEN: dict[int | str, dict[str, Any]] = {200: {"model": IngestResult}, 202: {"model": Job}}


class NewDocuments(InCollection):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "documents": [
                        {
                            "id": "policies/leave.md",
                            "title": "Leave policy",
                            "text": "Staff have 28 days of paid leave a year.",
                            "metadata": {"team": "people", "date": "2026-01-15"},
                        }
                    ]
                }
            ]
        }
    )

    documents: list[Document]


class Upload(InCollection):
    files: list[UploadFile]
    """Each file's name, as sent, is its id. A JSONL file's records keep their own."""
    metadata: Annotated[Json[Metadata] | None, _FORM_TEXT] = None
    """A JSON object, given to every document."""
    encoding: Annotated[Annotated[str, AfterValidator(check_encoding)] | None, _FORM_TEXT] = None
    """Of text that isn't Unicode, such as `cp1252`."""


class DocumentListing(InCollection, Paging):
    name: Text | None = Field(
        None, min_length=1, description="Only those whose id is this, in whatever folder."
    )


class DocumentPage(Page):
    documents: list[DocumentSummary]


class DeletedDocument(BaseModel):
    collection: str
    id: str


@routes.post("", responses=_WRITTEN, response_model=None)
def add_documents(
    body: NewDocuments,
    app: App,
    caller: CurrentCaller,
    response: Response,
    background: Background = False,
) -> IngestResult | Job:
    """Add or replace documents. Returns once they are durable and searchable."""
    caller.require("write", body.collection)
    _check_count(app, len(body.documents))
    check_sizes(body.documents)
    documents = [as_sent(each) for each in body.documents]
    if background:
        return accepted(app.jobs.add_documents(body.collection, documents, caller.access), response)
    return app.indexer.within(caller.access).add(body.collection, documents)


@routes.post("/upload", responses=_WRITTEN, response_model=None)
def upload_files(
    form: Annotated[Upload, Form(media_type="multipart/form-data")],
    app: App,
    caller: CurrentCaller,
    response: Response,
    background: Background = False,
) -> IngestResult | Job:
    """Add or replace files. If one can't be read, none is added, except in the background."""
    caller.require("write", form.collection)
    items = [Item(_name(file), file.file.read()) for file in form.files]
    check_nesting(metadata := form.metadata or {}, app.config.server.max_json_depth)
    if background:
        return accepted(
            app.jobs.add_files(form.collection, items, form.encoding, metadata, caller.access),
            response,
        )
    files = (File(name, name, data, form.encoding, app.config.files) for name, data in items)
    with ParserProcess() as parser:
        parsed = [read_upload(parser, file, metadata) for file in files]
    result = app.indexer.within(caller.access).add(
        form.collection, [d for each in parsed for d in each.documents]
    )
    result.warnings += [warning for each in parsed for warning in each.warnings]
    return result


@routes.get("")
def list_documents(
    listing: Annotated[DocumentListing, Query()], app: App, caller: CurrentCaller
) -> DocumentPage:
    """One page of documents, by id."""
    caller.require("read", listing.collection)
    catalog, where = app.stores.catalog, caller.access.filter
    collection = catalog.collection(listing.collection)
    found = catalog.documents(collection, listing.limit, listing.offset, where, listing.name)
    total = catalog.size(collection, where, listing.name).documents
    return DocumentPage(documents=found, total=total, limit=listing.limit, offset=listing.offset)


@routes.get("/{id:path}")
def get_document(
    id: Text, place: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> Document:
    """The whole text, which a source's `start` and `end` point into."""
    caller.require("read", place.collection)
    catalog = app.stores.catalog
    return catalog.document(catalog.collection(place.collection), id, caller.access.filter)


@routes.delete("/{id:path}")
def delete_document(
    id: Text, place: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> DeletedDocument:
    caller.require("write", place.collection)
    app.indexer.within(caller.access).delete(place.collection, id)
    return DeletedDocument(collection=place.collection, id=id)


def _check_count(app: Application, count: int) -> None:
    if count > (limit := app.config.server.max_documents):
        raise TooLarge(
            f"The request has {count:,} documents, and the limit is {limit:,}. "
            "Send them in batches, or raise server.max_documents."
        )


def accepted(job: Job, response: Response) -> Job:
    response.status_code, response.headers["Location"] = 202, f"/jobs/{job.id}"
    return job


def _name(file: UploadFile) -> str:
    try:
        return check_storable(file.filename or "The file with no name")
    except ValueError as error:
        raise InvalidInput(f"The file name {file.filename!r} {error}.") from error
