"""Files that arrive in a request."""

from core.records.documents import Document, Metadata
from core.text.files import parse_record
from indexers.contracts import File, Reading
from indexers.parsers.formats import RECORDS
from indexers.parsers.process import Parser


def read_upload(parser: Parser, file: File, metadata: Metadata) -> Reading:
    """`metadata` goes to every document. It overrides a file's own, but not a JSONL record's."""
    reading = parser.read(file)
    if not reading.documents:
        raise file.refusal("is empty of text, so there is nothing to index. Leave it out.")
    documents = []
    for each in reading.documents:
        merged = metadata | each.metadata if file.suffix in RECORDS else each.metadata | metadata
        documents.append(parse_record(dict(each) | {"metadata": merged}, file.name, Document))
    return Reading(documents=documents, warnings=reading.warnings)
