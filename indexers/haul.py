"""Reads the files that are new or changed, and works out which documents have lost their file."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from core.documents import Document, Origin, digest
from core.errors import InvalidInput
from core.progress import Progress, unwatched
from core.text.files import file_size, parse_record, read_bytes
from indexers.folders import Found, Listing
from indexers.indexer import distinct_documents
from indexers.reading import formats
from indexers.reading.files import File, FileLimits
from indexers.reading.parser import Parser


@dataclass
class Haul:
    """A file with a problem contributes nothing, and what it gave before stays."""

    documents: list[Document] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    """Documents whose files are as they were, and so weren't parsed."""
    orphans: list[str] = field(default_factory=list)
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
) -> Haul:
    """`known` holds the origin of each document that came from these paths before."""
    haul = Haul(skipped=[*listing.skipped], problems=[*listing.problems])
    claims = Counter(found.id for found in listing.files)
    with Parser() as parser:
        for done, found in enumerate(listing.files):
            progress("Reading", done, len(listing.files))
            try:
                file, origin = _load(found, limits, encoding)
                # A JSONL file's records can be deleted or replaced one by one.
                stands_alone = claims[found.id] == 1 and file.suffix not in formats.RECORDS
                if stands_alone and _is_same(known.get(found.id), origin):
                    haul.unchanged.append(found.id)
                    continue
                reading = parser.read(file)
            except InvalidInput as error:
                haul.problems.append(str(error))
                continue
            haul.documents += [d.model_copy(update={"origin": origin}) for d in reading.documents]
            haul.warnings += reading.warnings
            if not reading.documents and found.id in known:
                haul.problems.append(
                    f"{found.path} is now empty of text. Its earlier version stays."
                )
            elif not reading.documents:
                haul.skipped.append(f"{found.path} (empty)")
    read = {document.origin.path for document in haul.documents if document.origin}
    haul.documents = distinct_documents(haul.documents, haul.unchanged)
    held = {*haul.unchanged, *(document.id for document in haul.documents)}
    haul.orphans = sorted(
        id_
        for id_, origin in known.items()
        if id_ not in held and (origin.path in read or listing.is_gone(origin.path))
    )
    return haul


def _load(found: Found, limits: FileLimits, encoding: str | None) -> tuple[File, Origin]:
    file = File(found.id, str(found.path), b"", encoding, limits)
    formats.check_length(file, file_size(found.path))
    file = replace(file, data=read_bytes(found.path))
    version = digest(hashlib.sha256(file.data).hexdigest(), formats.READERS_VERSION)[:32]
    origin = {"path": found.id, "digest": f"{version} {encoding or ''}".strip()}
    return file, parse_record(origin, file.name, Origin)


def _is_same(stored: Origin | None, now: Origin) -> bool:
    """A run that names no encoding accepts the one that a file was read in before."""
    return bool(
        stored
        and stored.path == now.path
        and now.digest in (stored.digest, stored.digest.partition(" ")[0])
    )
