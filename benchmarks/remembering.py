"""The built-in model with its readings kept on disk, for benchmarks that don't time it."""

import json
from dataclasses import astuple
from pathlib import Path

from core.documents import digest
from core.models.reader import READER_MODEL, Reader, Reading


class RememberingReader(Reader):
    """It decodes greedily, so a prompt always gets the same reading."""

    def __init__(self, model_folder: Path, file: Path) -> None:
        super().__init__(model_folder)
        file.touch()
        lines = map(json.loads, file.read_text().splitlines())
        self._file, self._known = file, {key: Reading(*fields) for key, *fields in lines}

    def read(self, prompt: str) -> Reading:
        key = digest(READER_MODEL, prompt)
        if key not in self._known:
            self._known[key] = super().read(prompt)
            with self._file.open("a") as lines:
                lines.write(json.dumps([key, *astuple(self._known[key])]) + "\n")
        return self._known[key]
