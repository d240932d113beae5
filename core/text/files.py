"""Text files and JSON Lines, with errors that name the file and the line."""

import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import webencodings
from pydantic import BaseModel, ValidationError

from core.errors import InvalidInput
from core.validation import describe_problems

Record = TypeVar("Record", bound=BaseModel)


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{path} can't be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def replace_file(path: Path, data: bytes) -> None:
    """No reader sees it half written. A link stays a link, and permissions stay as they were."""
    try:
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.part")
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise InvalidInput(f"{path} can't be written: {error.strerror}.") from error


def decode(data: bytes, name: str) -> str:
    """UTF-8, or UTF-16 with a byte-order mark. Line ends become `\\n`."""
    try:
        text, _ = webencodings.decode(data, "utf-8", "strict")
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{name} isn't UTF-8 text (byte {error.start} is invalid). Save it as UTF-8."
        ) from error
    if "\0" in text:
        raise InvalidInput(f"{name} isn't UTF-8 text (it holds NUL bytes). Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def parse_jsonl(text: str, name: str, model: type[Record]) -> Iterator[Record]:
    # Not splitlines(): JSON strings may hold U+2028 and other separators unescaped.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise InvalidInput(f"{place}: not valid JSON ({cause}).") from error
        yield parse_record(fields, place, model)


def parse_record(fields: object, place: str, model: type[Record]) -> Record:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{place}: {describe_problems(error.errors())}") from error
