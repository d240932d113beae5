"""Files that arrive in a request."""

from core.documents import Document, Metadata
from core.text.files import parse_record
from indexers.reading.files import File, Reading
from indexers.reading.parser import Parser


def read_upload(parser: Parser, file: File, metadata: Metadata) -> Reading:
    """`metadata` goes to every document, beneath its own."""
    reading = parser.read(file)
    if not reading.documents:
        raise file.refusal("is empty, so there is nothing to index. Leave it out.")
    documents = [
        parse_record(dict(each) | {"metadata": metadata | each.metadata}, file.name, Document)
        for each in reading.documents
    ]
    return Reading(documents=documents, warnings=reading.warnings)
