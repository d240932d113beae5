"""Chooses a file's parser, and makes documents of what that returns."""

import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath
from pkgutil import resolve_name

from core.errors import TooLarge
from core.records.documents import (
    MAX_TITLE_CHARACTERS,
    MAX_WARNING_CHARACTERS,
    MAX_WARNINGS,
    Document,
)
from core.text.files import parse_jsonl, parse_record
from core.text.outline import first_heading
from indexers.components import PARSERS, REVISIONS
from indexers.contracts import Content, File, ParsedFile, Parser

MAX_DOCUMENT_CHARACTERS = 20_000_000
RECORDS = (".jsonl", ".ndjson")

_TEXT_PARSERS = "indexers.parsers.text:"
_IMAGE_PARSER = "indexers.parsers.images:read"
_FIRST_VERSION = 3  # stored origins count from here
_MAIL = (".eml", ".msg")
_ZIPPED = {".docx", ".pptx", ".xlsx", ".xlsm", ".odt", ".ods", ".odp", ".epub"}
_SIGNATURES = {
    b"%PDF-": ("a PDF", {".pdf"}),
    b"PK\x03\x04": ("a ZIP or Office file", _ZIPPED),
    b"\xd0\xcf\x11\xe0": ("an encrypted or pre-2007 Office file", {".msg"}),
    b"{\\rtf": ("an RTF file", set()),
    b"\x89PNG": ("an image", set()),
    b"\xff\xd8\xff": ("an image", set()),
}
# Other formats may well start with one of those signatures, as many are ZIP files.
_CHECKED = {*_ZIPPED, *_MAIL, ".pdf", ".csv", ".tsv", ".html", ".htm", ".xhtml"}


def is_readable(suffix: str) -> bool:
    return suffix.lower() in PARSERS or suffix.lower() in RECORDS


def parser_version(path: str) -> int:
    """A mail may hold a file of any type, so every parser counts for it."""
    suffix = PurePosixPath(path).suffix.lower()
    parsers = REVISIONS if suffix in _MAIL else [PARSERS.get(suffix, "")]
    return _FIRST_VERSION + sum(REVISIONS.get(parser, 0) for parser in parsers)


def is_plain_text(file: File) -> bool:
    """Such a file is safe to parse in this process."""
    return file.suffix in RECORDS or PARSERS.get(file.suffix, "").startswith(_TEXT_PARSERS)


def is_image(file: File) -> bool:
    return PARSERS.get(file.suffix) == _IMAGE_PARSER


def read(file: File) -> ParsedFile:
    """In this process. A file with no text holds no documents."""
    check_type(file)
    if file.suffix in RECORDS:
        documents = list(parse_jsonl(file.text(), file.name, Document))
        check_sizes(documents)
        return ParsedFile(documents=documents)
    return parse(file, PARSERS[file.suffix])


def parse(file: File, parser_name: str) -> ParsedFile:
    content = content_of(file, parser_name)
    if not content.text.strip():
        if content.warnings:
            raise file.refusal(f"has no text: {content.warnings[0]}")
        return ParsedFile()
    _check_size(file.name, content.text)
    title = content.title or first_heading(content.text[:10_000]) or file.stem
    fields = {
        "id": document_id(file.id),
        "title": title[:MAX_TITLE_CHARACTERS],
        "text": content.text,
        "metadata": content.metadata,
        "warnings": [
            (warning[0].upper() + warning[1:])[:MAX_WARNING_CHARACTERS]
            for warning in content.warnings[:MAX_WARNINGS]
        ],
    }
    return ParsedFile(
        documents=[parse_record(fields, file.name, Document)],
        warnings=[f"{file.name}: {warning}" for warning in content.warnings],
    )


def content_of(file: File, parser_name: str) -> Content:
    parser: Parser = resolve_name(parser_name)
    return parser(file) if file.data else Content("")


def check_length(file: File, size: int) -> None:
    """Needs only the size, so a file can be refused unread. JSONL holds many documents."""
    if file.suffix not in RECORDS:
        file.limits.check("max_bytes", size, "bytes", file.name)


def document_id(path: str) -> str:
    return unicodedata.normalize("NFC", path)  # macOS spells accents differently


def check_sizes(documents: Iterable[Document]) -> None:
    for document in documents:
        _check_size(f"Document {document.id!r}", document.text)


def _check_size(subject: str, text: str) -> None:
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        raise TooLarge(
            f"{subject} is longer than {MAX_DOCUMENT_CHARACTERS:,} characters. Split it."
        )


def check_type(file: File) -> None:
    if not is_readable(file.suffix):
        raise file.refusal(
            "is of a type that can't be read. Use PDF, DOCX, PPTX, XLSX, OpenDocument, CSV, TSV, "
            "HTML, EPUB, EML, MSG, an image, Markdown, "
            "reStructuredText, text, source code or JSONL."
        )
    if file.suffix not in _CHECKED and not is_plain_text(file):
        return
    for signature, (kind, suffixes) in _SIGNATURES.items():
        if file.data.startswith(signature) and file.suffix not in suffixes:
            raise file.refusal(
                f"is {kind}, and can't be read as {file.suffix}. "
                "Save it in that format with no password, or correct its name."
            )
