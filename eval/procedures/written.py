"""A written procedure, as the numbered lines that a compiled flow cites."""

import re
from dataclasses import dataclass
from pathlib import Path

from core.errors import InvalidInput
from core.text.files import check_encoding, file_size, read_bytes
from indexers.contracts import File, FileLimits
from indexers.parsers import formats
from indexers.parsers.process import ParserProcess

PLAIN = (".md", ".markdown", ".txt", ".text")
"""The files whose own lines are cited. For others, it is the lines of the text that is read."""
_ITEM_NUMBER = re.compile(r"^[#>\s]*\(?\d{1,2}(?:\.\d{1,2})*[.)]\s")


@dataclass(frozen=True)
class Procedure:
    file: Path
    lines: list[str]
    warnings: list[str]

    @property
    def numbered(self) -> str:
        return "\n".join(f"{n}| {line}" for n, line in enumerate(self.lines, 1) if line.strip())

    def quote(self, first: int, last: int) -> str:
        return " ".join(" ".join(self.lines[first - 1 : last]).split())

    def wording(self, first: int, last: int) -> str:
        """Without the numbers of a list's items, which aren't figures that it states."""
        lines = (_ITEM_NUMBER.sub("", line) for line in self.lines[first - 1 : last])
        return " ".join(" ".join(lines).split())


def read_procedure(path: Path, limits: FileLimits, encoding: str | None = None) -> Procedure:
    try:
        check_encoding(encoding or "utf-8")
    except ValueError as error:
        raise InvalidInput(f"--encoding: {error}") from error
    limits.check("max_bytes", file_size(path), "bytes", str(path))
    if path.suffix.lower() in formats.RECORDS:
        raise InvalidInput(f"{path} holds records. Give one procedure, as a file of its own.")
    with ParserProcess() as parser:
        parsed = parser.read(File(path.name, str(path), read_bytes(path), encoding, limits))
    if not parsed.documents:
        raise InvalidInput(f"{path} has no text.")
    # Not splitlines(), which also breaks at form feeds and others that no editor counts.
    return Procedure(path, parsed.documents[0].text.rstrip().split("\n"), parsed.warnings)
