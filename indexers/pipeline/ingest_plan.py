"""Reads the files that are new or changed, and works out which documents have lost their file."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from core.errors import InvalidInput
from core.progress import Progress, unwatched
from core.records.documents import Document, Origin
from core.text.files import check_encoding, file_size, parse_record, read_bytes
from indexers.contracts import File, FileLimits
from indexers.parsers import formats
from indexers.parsers.process import Parser
from indexers.pipeline.indexer import distinct_documents
from indexers.sources.folders import Found, Listing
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
) -> IngestPlan:
    """`known` holds the origin of each document that came from these paths before."""
    plan = IngestPlan(skipped=[*listing.skipped], problems=[*listing.problems])
    for link in listing.outside:
        logger.warning("%s links to a file outside its folder, so it is skipped.", link)
        plan.skipped.append(f"{link} (links outside)")
    claims = Counter(found.id for found in listing.files)
    with Parser() as parser:
        for done, found in enumerate(listing.files):
            progress("Reading", done, len(listing.files))
            try:
                file, origin = _load(found, known.get(found.id), limits, encoding)
                # A JSONL file's records can be deleted or replaced one by one.
                stands_alone = claims[found.id] == 1 and file.suffix not in formats.RECORDS
                if stands_alone and _is_same(known.get(found.id), origin):
                    plan.unchanged.append(found.id)
                    continue
                reading = parser.read(file)
            except InvalidInput as error:
                kept = " Its earlier version stays." if found.id in known else ""
                plan.problems.append(f"{error}{kept}")
                continue
            plan.documents += [d.model_copy(update={"origin": origin}) for d in reading.documents]
            plan.warnings += reading.warnings
            if not reading.documents and found.id in known:
                plan.problems.append(
                    f"{found.path} is now empty of text. Its earlier version stays."
                )
            elif not reading.documents:
                plan.skipped.append(f"{found.path} (empty)")
    read = {document.origin.path for document in plan.documents if document.origin}
    plan.documents = distinct_documents(plan.documents, plan.unchanged)
    held = {*plan.unchanged, *(document.id for document in plan.documents)}
    plan.to_delete = sorted(
        id_
        for id_, origin in known.items()
        if id_ not in held and (origin.path in read or listing.is_gone(origin.path))
    )
    return plan


def _load(
    found: Found, stored: Origin | None, limits: FileLimits, encoding: str | None
) -> tuple[File, Origin]:
    file = File(found.id, str(found.path), b"", encoding, limits)
    formats.check_length(file, file_size(found.path))
    data = read_bytes(found.path)
    sha256 = hashlib.sha256(data).hexdigest()
    if stored and not encoding and (before := FileVersion.parse(stored)).has_bytes(sha256):
        with suppress(ValueError):  # the API takes any digest
            encoding = check_encoding(before.encoding) if before.encoding else None
    origin = {"path": found.id, "digest": str(FileVersion.of(found, sha256, encoding))}
    return replace(file, data=data, encoding=encoding), parse_record(origin, file.name, Origin)


def _is_same(stored: Origin | None, now: Origin) -> bool:
    """A file that has moved is read again, which records its new place."""
    if not stored or stored.path != now.path:
        return False
    before, after = (FileVersion.parse(each)._replace(inodes="") for each in (stored, now))
    return before == after
