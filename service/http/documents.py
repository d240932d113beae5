"""Adding, listing and deleting documents."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import BaseModel, ConfigDict, Json

from core.documents import Document, DocumentSummary, Metadata
from core.errors import InvalidInput, TooLarge
from core.text.files import parse_record
from core.validation import Text
from indexers.indexer import IngestResult
from indexers.readers import check_sizes, read_file
from service.application import Application
from service.http.guard import CurrentCaller
from service.http.parameters import App, InCollection, Page, Paging

routes = APIRouter(prefix="/documents", tags=["documents"])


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
    metadata: Json[Metadata] | None = None
    """A JSON object, given to every document."""


class DocumentListing(InCollection, Paging):
    pass


class DocumentPage(Page):
    documents: list[DocumentSummary]


class DeletedDocument(BaseModel):
    collection: str
    id: str


@routes.post("")
def add_documents(body: NewDocuments, app: App, caller: CurrentCaller) -> IngestResult:
    """Add or replace documents. Returns once they are durable and searchable."""
    caller.require("write", body.collection)
    _check_count(app, len(body.documents))
    check_sizes(body.documents)
    return app.indexer.add(body.collection, body.documents)


@routes.post("/upload")
def upload_files(
    form: Annotated[Upload, Form(media_type="multipart/form-data")], app: App, caller: CurrentCaller
) -> IngestResult:
    """Add or replace text, Markdown and JSONL files. If one can't be read, none is added."""
    caller.require("write", form.collection)
    _check_count(app, len(form.files))
    documents = [document for file in form.files for document in _read(file, form.metadata or {})]
    return app.indexer.add(form.collection, documents)


@routes.get("")
def list_documents(
    listing: Annotated[DocumentListing, Query()], app: App, caller: CurrentCaller
) -> DocumentPage:
    """One page of documents, by id."""
    caller.require("read", listing.collection)
    collection = app.stores.catalog.collection(listing.collection)
    found = app.stores.catalog.documents(collection, listing.limit, listing.offset)
    return DocumentPage(
        documents=found, total=collection.documents, limit=listing.limit, offset=listing.offset
    )


@routes.get("/{id:path}")
def get_document(
    id: Text, place: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> Document:
    """The whole text, which a source's `start` and `end` point into."""
    caller.require("read", place.collection)
    return app.stores.catalog.document(app.stores.catalog.collection(place.collection), id)


@routes.delete("/{id:path}")
def delete_document(
    id: Text, place: Annotated[InCollection, Query()], app: App, caller: CurrentCaller
) -> DeletedDocument:
    caller.require("write", place.collection)
    app.indexer.delete(place.collection, id)
    return DeletedDocument(collection=place.collection, id=id)


def _check_count(app: Application, count: int) -> None:
    if count > (limit := app.config.server.max_documents):
        raise TooLarge(
            f"The request has {count:,} documents, and the limit is {limit:,}. "
            "Send them in batches, or raise server.max_documents."
        )


def _read(file: UploadFile, metadata: Metadata) -> list[Document]:
    name = file.filename or "The file with no name"
    documents = read_file(file.file.read(), name, name)
    if not documents:
        raise InvalidInput(f"{name} is empty, so there is nothing to index. Leave it out.")
    return [
        parse_record(dict(document) | {"metadata": metadata | document.metadata}, name, Document)
        for document in documents
    ]
