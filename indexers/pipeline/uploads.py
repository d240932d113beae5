"""Files that arrive in a request."""

from core.records.documents import Document, Metadata
from core.text.files import parse_record
from indexers.contracts import File, ParsedFile
from indexers.parsers.formats import RECORDS
from indexers.parsers.process import ParserProcess
from indexers.sources.origins import as_sent


def read_upload(parser: ParserProcess, file: File, metadata: Metadata) -> ParsedFile:
    """`metadata` goes to every document. It overrides a file's own, but not a JSONL record's."""
    parsed = parser.read(file)
    if not parsed.documents:
        raise file.refusal("is empty of text, so there is nothing to index. Leave it out.")
    documents = []
    for each in map(as_sent, parsed.documents):
        merged = metadata | each.metadata if file.suffix in RECORDS else each.metadata | metadata
        documents.append(parse_record(dict(each) | {"metadata": merged}, file.name, Document))
    return ParsedFile(documents=documents, warnings=parsed.warnings)
