"""Sources, which list the files in a place, and parsers, which turn a file into text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel, Field

from core.errors import InvalidInput, TooLarge
from core.progress import Progress, unwatched
from core.records.documents import Document, Metadata
from core.text.files import decode
from core.validation import Strict

_MIB = 1024 * 1024


class Place(NamedTuple):
    address: str
    """What follows `SCHEME://`."""
    wants: Callable[[str], bool]
    """Whether a path would be read. A source may ask, to pass over a folder such as `old/`."""


class Download(NamedTuple):
    """Bytes, with what their server says of them."""

    data: bytes
    suffix: str = ""
    """That of their format, which a web page's address doesn't tell."""
    encoding: str | None = None


class SourceItem(NamedTuple):
    path: str
    """Within the place, with `/` between folders. Empty if the place is itself the file."""
    read: Callable[[], bytes | Download]
    """Called after the whole place has been listed."""
    version: str
    """Changes when the bytes do, as an ETag does. If it is empty, they are read and compared."""
    size: int = 0
    """If it is known, a file that is too large is refused unread."""
    url: str = ""
    """Where a reader finds the original."""


class Omission(NamedTuple):
    """A file or folder that a source doesn't hand over. Its documents stay, even with --sync."""

    path: str
    problem: str = ""
    links_outside: bool = False
    """Unlike the others, it counts as gone."""


Items = Iterable[SourceItem | Omission]
Source = Callable[[Place], Items]
"""It raises `OSError` or `InvalidInput` if it can't list the place, and so may an item's `read`."""


class FileLimits(Strict):
    """Limits on one file, where it is parsed: in `ingest`, or in the server for an upload."""

    max_bytes: int = Field(512 * _MIB, ge=1)
    """Its size. JSONL has no limit."""
    max_unpacked_bytes: int = Field(1024 * _MIB, ge=1)
    """The size of an Office, OpenDocument or EPUB file once unpacked."""
    max_pages: int = Field(10_000, ge=1)
    """Pages or slides."""
    max_scanned_pages: int = Field(1000, ge=0)
    """Pages that need OCR, which takes a few seconds each. 0 turns OCR off."""
    max_pixels: int = Field(120_000_000, ge=1)
    """Of one image."""
    max_rows: int = Field(250_000, ge=1)
    """Rows of a spreadsheet or a delimited file."""
    max_memory_bytes: int = Field(2048 * _MIB, ge=256 * _MIB)
    """The memory of the process that parses it."""
    timeout_s: float = Field(300, gt=0, le=86_400)
    """The time for parsing it, which starts again with each page that needs OCR."""

    def check(self, key: str, found: int, unit: str, name: str) -> None:
        if found > (limit := getattr(self, key)):
            raise TooLarge(
                f"{name} has more than {limit:,} {unit}. Split it, or raise files.{key}."
            )


@dataclass(frozen=True)
class File:
    id: str
    name: str
    """What messages call it."""
    data: bytes
    encoding: str | None = None
    """The one that the user named, for text that isn't Unicode."""
    limits: FileLimits = field(default_factory=FileLimits)
    progress: Progress = unwatched
    """A parser calls it before each slow step, which also starts its time limit again."""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.id).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.id).stem

    def text(self) -> str:
        return self.decode(self.data)

    def decode(self, data: bytes, declared: str | None = None) -> str:
        remedy = "Save it as UTF-8, or name its encoding with --encoding (`encoding` on upload)."
        try:
            return decode(data, self.name, declared or "utf-8", remedy)
        except InvalidInput:
            # Only for what was refused, since one folder often holds UTF-8 files too.
            if not self.encoding:
                raise
            return decode(data, self.name, self.encoding, remedy)

    def refusal(self, cause: str) -> InvalidInput:
        return InvalidInput(f"{self.name} {cause}")


@dataclass(frozen=True)
class Content:
    text: str
    """Markdown, with a form feed after each page."""
    title: str = ""
    metadata: Metadata = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    """What was left out or interpreted."""


Parser = Callable[[File], Content]


class ParsedFile(BaseModel):
    documents: list[Document] = []
    warnings: list[str] = []
