"""A file of arrays that can be mapped into memory, and the checksum of any files."""

import json
import mmap
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from core.stores.segments.postings import Array

_ALIGNMENT = 64
_LENGTH_BYTES = 4
_BLOCK = 1024 * 1024


def write_arrays(path: Path, arrays: Sequence[Iterable[Array]]) -> None:
    """Each array comes in one or more pieces, so that none has to fit in memory."""
    contents = []
    with path.open("wb") as file:
        for pieces in arrays:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            offset, length = file.tell(), 0
            for piece in pieces:
                file.write(piece.data)
                length += len(piece)
            contents.append((offset, piece.dtype.str, (length, *piece.shape[1:])))
        footer = json.dumps(contents).encode()
        file.write(footer + len(footer).to_bytes(_LENGTH_BYTES))


def read_arrays(path: Path) -> list[Array]:
    """A small file is read whole, since a map keeps its file open."""
    with path.open("rb") as file:
        is_small = path.stat().st_size <= _BLOCK
        data = file.read() if is_small else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    length = int.from_bytes(data[-_LENGTH_BYTES:])
    contents = json.loads(data[-_LENGTH_BYTES - length : -_LENGTH_BYTES])
    return [np.ndarray(shape, dtype, data, offset) for offset, dtype, shape in contents]


def checksum(files: Iterable[Path]) -> str:
    total = 0
    for path in files:
        with path.open("rb", buffering=0) as file:
            while block := file.read(_BLOCK):
                total = zlib.crc32(block, total)
    return f"{total:08x}"
