"""Whether files are read rightly, and how fast.

python -m benchmarks.files CASES…

Each folder holds files and a `cases.jsonl`. A case names its `files`, and strings that their text
must have (`stored_text_contains`, `stored_words_contain`) or lack (`stored_text_lacks`). A case
with none passes if its files aren't refused. What a case expects of answers isn't checked here.
"""

import json
import random
import re
import textwrap
import time
from io import BytesIO
from pathlib import Path
from typing import Any

import pypdfium2
import typer

from benchmarks.tables import heading, row
from core.errors import InvalidInput
from indexers.contracts import File
from indexers.parsers import formats
from tests.files import pdf

CORPUS = Path(__file__).parents[1] / "examples" / "corpus"
LINES_A_PAGE = (15, 30, 45)


def main(folders: list[Path], scans: bool = True) -> None:
    heading("Cases", "Passed", "Text PDF pages", "Pages a CPU-second", "Failed")
    for folder in folders:
        _examine(folder)
    if scans:
        _time_scans()


def _examine(folder: Path) -> None:
    lines = (folder / "cases.jsonl").read_text("utf-8").splitlines()
    failed, pages, seconds = [], 0, 0.0
    for case in map(json.loads, lines):
        text = ""
        try:
            for name in case["files"]:
                own, spent, has_scans = _read(name, (folder / name).read_bytes())
                text += own
                if name.endswith(".pdf") and not has_scans:
                    pages, seconds = pages + own.count("\f"), seconds + spent
            faults = _faults(case, text)
        except InvalidInput as error:
            faults = [str(error)]
        if faults:
            failed.append(f"{case['name']} ({'; '.join(faults)})")
    passed = f"{len(lines) - len(failed)} of {len(lines)}"
    row(folder.name, passed, pages, f"{pages / seconds:.0f}" if pages else "-", ", ".join(failed))


def _read(name: str, data: bytes) -> tuple[str, float, bool]:
    steps: list[object] = []
    started = time.process_time()
    parsed = formats.read(File(name, name, data, progress=lambda *step: steps.append(step)))
    text = "".join(document.text for document in parsed.documents)
    return text, time.process_time() - started, bool(steps)


def _faults(case: dict[str, Any], text: str) -> list[str]:
    words = _words(text)
    return [
        *(f"lacks {s!r}" for s in case.get("stored_text_contains", ()) if s not in text),
        *(f"lacks {s!r}" for s in case.get("stored_words_contain", ()) if _words(s) not in words),
        *(f"has {s!r}" for s in case.get("stored_text_lacks", ()) if s in text),
    ]


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text))


def _time_scans() -> None:
    """Clean scans of prose at 200 dots to the inch, with a figure in each line."""
    prose = " ".join(path.read_text("utf-8") for path in sorted(CORPUS.rglob("*.md")))
    wrapped = textwrap.wrap(" ".join(re.findall(r"[A-Za-z]+[,.]?", prose)), 76)
    chance = random.Random(0)
    lines = (
        f"{line} {chance.choice((11, 100, 1000)) * chance.randrange(1, 9999):,}" for line in wrapped
    )
    _read("first.pdf", _scanned(pdf(["This loads the models."])))
    heading("Scanned lines", "Characters", "CPU-seconds", "Words read exactly")
    for count in LINES_A_PAGE:
        page = [next(lines) for _ in range(count)]
        text, seconds, _ = _read("scan.pdf", _scanned(pdf(page)))
        words, found = " ".join(page).split(), set(text.split())
        right = f"{sum(word in found for word in words)} of {len(words)}"
        row(count, sum(map(len, page)), f"{seconds:.1f}", right)


def _scanned(data: bytes) -> bytes:
    picture = pypdfium2.PdfDocument(data)[0].render(scale=200 / 72, grayscale=True).to_pil()
    picture.save(saved := BytesIO(), "PDF", resolution=200)
    return saved.getvalue()


if __name__ == "__main__":
    typer.run(main)
