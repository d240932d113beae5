"""A checksum of a closed shard. Edge would serve damaged vectors, and die of a file cut short."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_BLOCK = 64 * 1024
_EMPTY = bytes(_BLOCK)


def seal(folder: Path) -> None:
    with suppress(OSError):  # it is then opened as after a crash
        (folder / "seal.new").write_text(_checksum(folder / "shard"))
        (folder / "seal.new").replace(folder / "seal")


def unseal(folder: Path) -> None:
    """Raises if the shard has changed since it was sealed. After a crash there is no telling."""
    if (file := folder / "seal").exists():
        if file.read_text() != _checksum(folder / "shard"):
            raise ValueError("its files have changed since it was closed")
        file.unlink()


def _checksum(shard: Path) -> str:
    total = 0
    for file in sorted(filter(Path.is_file, shard.rglob("*"))):
        total = zlib.crc32(f"{file.relative_to(shard)} {file.stat().st_size}".encode(), total)
        for offset, block in _blocks(file):
            if not _EMPTY.startswith(block):  # so a copy that fills the holes has the same sum
                total = zlib.crc32(block, zlib.crc32(offset.to_bytes(8), total))
    return f"{total:08x}"


def _blocks(file: Path) -> Iterator[tuple[int, bytes]]:
    """Skips holes, which are most of a small shard."""
    size, offset = file.stat().st_size, 0
    with file.open("rb", buffering=0) as data:
        while offset < size:
            try:
                offset = data.seek(offset, getattr(os, "SEEK_DATA", os.SEEK_SET)) // _BLOCK * _BLOCK
            except OSError:  # only a hole is left
                return
            data.seek(offset)
            yield offset, data.read(_BLOCK)
            offset += _BLOCK
