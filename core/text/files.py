"""Text files and JSON Lines, with errors that name the file and the line."""

import codecs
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


def file_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError as error:
        raise InvalidInput(f"{path} can't be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))


def replace_file(path: Path, data: bytes, mode_if_new: int = 0o666) -> None:
    """No reader sees it half written. A link stays a link, and permissions stay as they were."""
    try:
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{target.name}.part")
        draft.touch(mode_if_new)
        if target.exists():
            shutil.copymode(target, draft)
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise InvalidInput(f"{path} can't be written: {error.strerror}.") from error


def decode(
    data: bytes, name: str, encoding: str = "utf-8", remedy: str = "Save it as UTF-8."
) -> str:
    """A byte-order mark overrides the encoding. Line ends become `\\n`."""
    refusal = f"{name} isn't {encoding.upper()} text"
    try:
        text, _ = webencodings.decode(data, _codec(encoding), "strict")
    except UnicodeError as error:
        raise InvalidInput(
            f"{refusal} (byte {getattr(error, 'start', 0)} is invalid). {remedy}"
        ) from error
    if "\0" in text:
        raise InvalidInput(f"{refusal} (it holds NUL bytes). {remedy}")
    return re.sub(r"\r\n?", "\n", text)


def check_encoding(name: str) -> str:
    _codec(name)
    return name


def _codec(name: str) -> webencodings.Encoding:
    """By the name that browsers know it by, or Python."""
    known = webencodings.lookup(name)
    if known and known.name != "replacement":
        # As in browsers, since files that say GB2312 or GBK use the later standard's characters.
        return webencodings.lookup("gb18030") if known.name == "gbk" else known
    try:
        "a".encode(name)  # refuses the codecs that aren't for text
    except (LookupError, ValueError) as error:
        raise ValueError(f"{name!r} isn't an encoding. Try one like cp1252 or gbk.") from error
    return webencodings.Encoding(name, codecs.lookup(name))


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
