"""Which reader takes which file."""

import unicodedata
from collections.abc import Callable, Iterable
from pkgutil import resolve_name

from core.errors import TooLarge
from core.records.documents import MAX_TITLE_CHARACTERS, Document
from core.text.files import parse_jsonl, parse_record
from core.text.outline import first_heading
from indexers.contracts import Content, File, Reading

MAX_DOCUMENT_CHARACTERS = 20_000_000
# Raise this when a reader's result changes, so that `ingest` reads unchanged files again.
PARSERS_VERSION = 3
RECORDS = (".jsonl", ".ndjson")

_CODE = (
    "bash c cc cpp cs css cxx dart ex exs go h hpp hs java jl js jsx kt lua mjs php pl proto ps1 "
    "py pyi r rb rs scala sh sql swift tf toml ts tsx vue yaml yml"
)
# By name, so that a parser's library loads only in the process that needs it.
_PARSERS = {
    f".{suffix}": reader
    for reader, suffixes in {
        "text:read_plain": "txt text",
        "text:read_markdown": "md markdown",
        "text:read_rst": "rst",
        "text:read_code": _CODE,
        "pdf:read": "pdf",
        "word:read": "docx",
        "slides:read": "pptx",
        "workbook:read": "xlsx xlsm",
        "delimited:read": "csv tsv",
        "webpage:read": "html htm xhtml",
        "mail:read": "eml",
    }.items()
    for suffix in suffixes.split()
}
_SIGNATURES = {
    b"%PDF-": ("a PDF", {".pdf"}),
    b"PK\x03\x04": ("a ZIP or Office file", {".docx", ".pptx", ".xlsx", ".xlsm"}),
    b"\xd0\xcf\x11\xe0": ("an encrypted or pre-2007 Office file", set()),
    b"{\\rtf": ("an RTF file", set()),
    b"\x89PNG": ("an image", set()),
    b"\xff\xd8\xff": ("an image", set()),
}


def is_readable(suffix: str) -> bool:
    return suffix.lower() in _PARSERS or suffix.lower() in RECORDS


def needs_parser(file: File) -> bool:
    return not _PARSERS.get(file.suffix, "text:").startswith("text:")


def read(file: File) -> Reading:
    """In this process. A file with no text holds no documents."""
    _check_type(file)
    if file.suffix in RECORDS:
        documents = list(parse_jsonl(file.text(), file.name, Document))
        check_sizes(documents)
        return Reading(documents=documents)
    reader: Callable[[File], Content] = resolve_name(f"{__package__}.{_PARSERS[file.suffix]}")
    content = reader(file) if file.data else Content("")
    if not content.text.strip():
        if content.warnings:
            raise file.refusal(f"has no text: {content.warnings[0]}")
        return Reading()
    _check_size(file.name, content.text)
    title = content.title or first_heading(content.text[:10_000]) or file.stem
    fields = {
        "id": document_id(file.id),
        "title": title[:MAX_TITLE_CHARACTERS],
        "text": content.text,
        "metadata": content.metadata,
    }
    return Reading(
        documents=[parse_record(fields, file.name, Document)],
        warnings=[f"{file.name}: {warning}" for warning in content.warnings],
    )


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


def _check_type(file: File) -> None:
    if not is_readable(file.suffix):
        raise file.refusal(
            "is of a type that can't be read. Use PDF, DOCX, PPTX, XLSX, CSV, TSV, HTML, EML, "
            "Markdown, reStructuredText, text, source code or JSONL."
        )
    for signature, (kind, suffixes) in _SIGNATURES.items():
        if file.data.startswith(signature) and file.suffix not in suffixes:
            raise file.refusal(
                f"is {kind}, and can't be read as {file.suffix}. "
                "Save it in that format with no password, or correct its name."
            )
