"""What an origin's digest records, and whether a path is the one that documents came from.

Whoever can read a document sees its origin, so a file's place is kept only as a hash.
"""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from core.records.documents import Document, Metadata, Origin, digest
from indexers.parsers import formats
from indexers.sources.listing import Found, Listing

_CONTENT_DIGITS, _PLACE_DIGITS = 16, 8
_DECLARED = "s"  # which no hash starts with


class FileVersion(NamedTuple):
    content: str
    """Of its bytes or the version that its source gave, and of its parser's version."""
    place: str
    """Of the path that `ingest` was given. Earlier releases recorded neither this nor `inodes`.

    For a source in the config, it is of the metadata that the source has set.
    """
    inodes: str
    """Of the file and that path, which a move within one disk keeps and a copy doesn't."""
    encoding: str

    @classmethod
    def of(cls, found: Found, version: str, encoding: str | None) -> Self:
        content = _content(version, formats.parser_version(found.id))
        return cls(
            content, _place(found.root) if found.root else "", _inodes(found), encoding or ""
        )

    @classmethod
    def parse(cls, origin: Origin) -> Self:
        hashes, _, encoding = origin.digest.partition(" ")
        content, place, inodes, *_ = *hashes.split(":"), "", ""
        return cls(content[:_CONTENT_DIGITS], place, inodes, encoding)

    @property
    def is_declared(self) -> bool:
        """It came from a source in the config."""
        return self.place.startswith(_DECLARED)

    def labelled(self, metadata: Metadata) -> Self:
        return self._replace(place=_DECLARED + digest(metadata)[:_CONTENT_DIGITS])

    def __str__(self) -> str:
        return f"{self.content}:{self.place}:{self.inodes} {self.encoding}".strip()

    def has_bytes(self, found: Found, version: str) -> bool:
        """Whichever version of the file's parser read them."""
        versions = range(1, formats.parser_version(found.id) + 1)
        return any(self.content == _content(version, each) for each in versions)


def as_sent(document: Document) -> Document:
    """A request can't pass one off as a source's, which would give it that source's audience."""
    if document.origin and FileVersion.parse(document.origin).is_declared:
        return document.model_copy(update={"origin": None})
    return document


def came_from(stored: Collection[Origin], roots: Sequence[Path], listing: Listing) -> bool:
    """Whether the documents stored under the roots' name are theirs, and not a namesake's."""
    versions = {(origin.path, FileVersion.parse(origin)) for origin in stored}
    places = {_place(root) for root in roots}
    others = [(path, version) for path, version in versions if version.place not in places]
    # A folder that has moved leaves its old place on the documents that it didn't read again.
    if not others or (roots[0].is_dir() and len(others) < len(versions)):
        return True
    files = {found.id: found for found in listing.files}
    unchanged = [
        (files[path], version)
        for path, version in others
        if path in files and _holds(files[path], version)
    ]
    if not any(version.place for _, version in others):
        return bool(unchanged) or not any(listing.is_gone(path) for path, _ in others)
    # Some files in common prove nothing: two folders may share a licence, or a whole template.
    is_renamed = any(version.inodes == _inodes(found) for found, version in unchanged)
    return is_renamed or len(unchanged) == len(others)


def _holds(found: Found, version: FileVersion) -> bool:
    with suppress(OSError), Path(found.name).open("rb") as file:
        return version.has_bytes(found, hashlib.file_digest(file, "sha256").hexdigest())
    return False


def _content(version: str, parser_version: int) -> str:
    return digest(version, parser_version)[:_CONTENT_DIGITS]


def _place(root: Path) -> str:
    # Links stay unresolved, so that `current/docs` is one place whichever release it points to.
    return digest(os.path.abspath(root))[:_PLACE_DIGITS]


def _inodes(found: Found) -> str:
    if not found.root:
        return ""
    with suppress(OSError):
        file = Path(found.name).stat()  # with its time, since a deleted file's inode is soon reused
        return digest(found.root.stat().st_ino, file.st_ino, file.st_mtime_ns)[:_PLACE_DIGITS]
    return ""
