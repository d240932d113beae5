"""Files and folders to documents."""

import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from core.documents import Document
from core.errors import InvalidInput, TooLarge
from core.text.files import decode, parse_jsonl, parse_record, read_bytes
from indexers.outline import first_heading

MAX_DOCUMENT_CHARACTERS = 5_000_000
_MAX_BYTES_PER_CHARACTER = 4


@dataclass
class Haul:
    """What a set of paths yielded. A file with a problem contributes nothing."""

    documents: list[Document] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """Files that are empty, and files in a folder that are of no readable type."""


def read_paths(paths: Iterable[Path]) -> Haul:
    haul = Haul()
    for root in paths:
        if not root.exists():
            raise InvalidInput(f"{root} doesn't exist. Check the path.")
        for path, document_id in _files(root, haul):
            try:
                documents = _read_path(path, document_id) if path == root or _readable(path) else []
            except InvalidInput as error:
                haul.problems.append(str(error))
                continue
            haul.documents += documents
            if not documents:
                haul.skipped.append(str(path))
    return haul


def read_file(data: bytes, document_id: str, name: str) -> list[Document]:
    """`name` is what error messages call the file. An empty file holds no documents."""
    reader = _reader_for(document_id, name)
    text = decode(data, name)
    # macOS spells accents in file names differently from everyone else.
    documents = (
        reader(text, unicodedata.normalize("NFC", document_id), name) if text.strip() else []
    )
    check_sizes(documents)
    return documents


def check_sizes(documents: Iterable[Document]) -> None:
    for document in documents:
        if len(document.text) > MAX_DOCUMENT_CHARACTERS:
            raise _too_large(f"Document {document.id!r}")


def _read_text(text: str, document_id: str, name: str) -> list[Document]:
    title = first_heading(text[:10_000]) or PurePosixPath(document_id).stem
    return [parse_record({"id": document_id, "title": title, "text": text}, name, Document)]


def _read_jsonl(text: str, document_id: str, name: str) -> list[Document]:
    return list(parse_jsonl(text, name, Document))


_Reader = Callable[[str, str, str], list[Document]]
_READERS: dict[str, _Reader] = {
    ".txt": _read_text,
    ".text": _read_text,
    ".md": _read_text,
    ".markdown": _read_text,
    ".jsonl": _read_jsonl,
    ".ndjson": _read_jsonl,
}


def _reader_for(document_id: str, name: str) -> _Reader:
    if reader := _READERS.get(PurePosixPath(document_id).suffix.lower()):
        return reader
    raise InvalidInput(f"{name} is of a type that can't be read. Use {', '.join(_READERS)}.")


def _readable(path: Path) -> bool:
    return path.suffix.lower() in _READERS and path.is_file()


def _read_path(path: Path, document_id: str) -> list[Document]:
    is_one_document = _reader_for(document_id, str(path)) is _read_text
    if is_one_document and path.stat().st_size > MAX_DOCUMENT_CHARACTERS * _MAX_BYTES_PER_CHARACTER:
        raise _too_large(str(path))
    return read_file(read_bytes(path), document_id, str(path))


def _too_large(subject: str) -> TooLarge:
    return TooLarge(f"{subject} is longer than {MAX_DOCUMENT_CHARACTERS:,} characters. Split it.")


def _files(root: Path, haul: Haul) -> Iterator[tuple[Path, str]]:
    """Each file with its document id. Hidden files and folders are passed over."""
    if not root.is_dir():
        yield root, root.name
        return

    def note(error: OSError) -> None:
        haul.problems.append(f"{error.filename} can't be read: {error.strerror}.")

    prefix = PurePosixPath(os.path.basename(os.path.abspath(root)))
    for folder, subfolders, names in os.walk(root, onerror=note):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        haul.skipped += [str(p) for name in subfolders if (p := Path(folder, name)).is_symlink()]
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            yield path, str(prefix / path.relative_to(root).as_posix())
