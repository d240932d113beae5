"""Reads the files that are new or changed, and works out which documents have lost their file."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from core.errors import InvalidInput
from core.progress import Progress, unwatched
from core.records.documents import Document, Origin
from core.text.files import check_encoding, parse_record
from indexers.contracts import Download, File, FileLimits, ParsedFile
from indexers.parsers import formats
from indexers.parsers.process import ParserProcess
from indexers.pipeline.indexer import distinct_documents
from indexers.sources.listing import Found, Listing
from indexers.sources.origins import FileVersion

logger = logging.getLogger(__name__)


@dataclass
class IngestPlan:
    """A file with a problem contributes nothing, and what it gave before stays."""

    documents: list[Document] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """Documents whose files are as they were, and so weren't parsed."""
    to_delete: list[str] = field(default_factory=list)
    """Documents whose file is gone, or no longer holds them."""
    skipped: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def gather(
    listing: Listing,
    known: Mapping[str, Origin],
    limits: FileLimits,
    encoding: str | None = None,
    progress: Progress = unwatched,
    textless: Path | None = None,
) -> IngestPlan:
    """`known` holds the origin of each document that came from these paths before.

    A photograph leaves no document, so the folder `textless` remembers it, and spares its OCR.
    """
    plan = IngestPlan(skipped=[*listing.skipped], problems=[*listing.problems.values()])
    for link in listing.outside:
        logger.warning("%s links to a file outside its folder, so it is skipped.", link)
        plan.skipped.append(f"{link} (links outside)")
    claims = Counter(found.id for found in listing.files)
    with ParserProcess() as parser:
        for done, found in enumerate(listing.files):
            progress("Reading", done, len(listing.files))
            file = File(found.id, found.name, b"", limits=limits, progress=progress)
            read = cache(found.read)
            try:
                formats.check_length(file, found.item.size)
                origin, its_encoding = _origin(found, read, known.get(found.id), encoding)
                # A JSONL file's records can be deleted or replaced one by one.
                stands_alone = claims[found.id] == 1 and file.suffix not in formats.RECORDS
                if stands_alone and _is_same(known.get(found.id), origin):
                    plan.unchanged.append(found.id)
                    continue
                whole = replace(file, data=read().data, encoding=its_encoding)
                parsed = _parsed(whole, parser, textless)
            except InvalidInput as error:
                kept = " Its earlier version stays." if found.id in known else ""
                plan.problems.append(f"{error}{kept}")
                continue
            plan.documents += [d.model_copy(update={"origin": origin}) for d in parsed.documents]
            plan.warnings += parsed.warnings
            if not parsed.documents and found.id in known:
                plan.problems.append(
                    f"{found.name} is now empty of text. Its earlier version stays."
                )
            elif not parsed.documents:
                plan.skipped.append(f"{found.name} (empty)")
    parsed_paths = {document.origin.path for document in plan.documents if document.origin}
    plan.documents = distinct_documents(plan.documents, plan.unchanged)
    held = {*plan.unchanged, *(document.id for document in plan.documents)}
    plan.to_delete = sorted(
        id_
        for id_, origin in known.items()
        if id_ not in held and (origin.path in parsed_paths or listing.is_gone(origin.path))
    )
    return plan


def _parsed(file: File, parser: ParserProcess, textless: Path | None) -> ParsedFile:
    if not (textless and formats.is_image(file) and file.limits.max_scanned_pages):
        return parser.read(file)
    mark = textless / f"{hashlib.sha256(file.data).hexdigest()}-{formats.parser_version(file.id)}"
    if os.path.exists(mark):
        return ParsedFile()
    if not (parsed := parser.read(file)).documents:
        with suppress(OSError):  # it only saves time
            textless.mkdir(parents=True, exist_ok=True)
            mark.touch()
    return parsed


def _origin(
    found: Found, read: Callable[[], Download], stored: Origin | None, encoding: str | None
) -> tuple[Origin, str | None]:
    """And the encoding, which an unchanged file keeps from the last time."""
    # A local file goes by its bytes, so that it is still known after it has been copied.
    by_bytes = found.root or not found.item.version
    version = hashlib.sha256(read().data).hexdigest() if by_bytes else found.item.version
    if stored and not encoding and (before := FileVersion.parse(stored)).has_bytes(found, version):
        with suppress(ValueError):  # the API takes any digest
            encoding = check_encoding(before.encoding) if before.encoding else None
    origin = {"path": found.id, "digest": str(FileVersion.of(found, version, encoding))}
    return parse_record(origin, found.name, Origin), encoding


def _is_same(stored: Origin | None, now: Origin) -> bool:
    """A file that has moved is read again, which records its new place."""
    if not stored or stored.path != now.path:
        return False
    before, after = (FileVersion.parse(each)._replace(inodes="") for each in (stored, now))
    return before == after
