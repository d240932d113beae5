"""Two real manuals through the command line and the server, and how loading scales.

apt-get download python3.11-doc debian-reference-zh-cn
for each in *.deb; do dpkg --extract $each unpacked; done
python -m benchmarks.documents unpacked
"""

import csv
import re
import tempfile
import textwrap
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import quantiles
from typing import Any

import httpx
import typer

from benchmarks.tables import heading, row
from tests.files import pdf
from tests.processes import QUIET, running, serving

QUESTIONS = Path(__file__).with_name("manuals")
PYTHON, DEBIAN = "usr/share/doc/python3.11/html", "usr/share/debian-reference"
LOADS = {
    "python-html": (PYTHON, "html"),
    "debian-html": (DEBIAN, "html"),
    "debian-pdf": (DEBIAN, "pdf"),
}
JOBS = {0.2: "*.pdf", 0: "ch0[1-4]*.html"}
"""The files of a job, by the pause in seconds between the queries that run beside it."""
IDLE_QUERIES = 100
PAGES, LINES_A_PAGE = (10, 100, 1000), 40


def main(unpacked: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        heading("Collection", "First ingest", "Second", "Summary")
        for name, (folder, suffix) in LOADS.items():
            # Each in a folder of its own, or the embeddings of one would serve the next.
            command = "ingest", unpacked / folder, "--include", f"*.{suffix}"
            (first, summary), (second, _) = (_timed(Path(scratch, name), *command) for _ in "12")
            row(name, f"{first:.0f} s", f"{second:.1f} s, {second / first:.1%}", summary.strip())
        for name in LOADS:
            with serving(Path(scratch, name), **QUIET) as (_, http):
                _examine(name, http)
                if name == "python-html":
                    _load_under_queries(http, unpacked / DEBIAN)
        with serving(Path(scratch, "pages"), **QUIET) as (_, http):
            _scale(http, unpacked / PYTHON / "_sources/library")


def _timed(data: Path, *arguments: Any) -> tuple[float, str]:
    started = time.perf_counter()
    with running(data, *arguments) as process:
        output = process.stdout.read()
        assert process.wait() == 0
    return time.perf_counter() - started, output


def _cases(name: str) -> list[dict[str, str]]:
    lines = (QUESTIONS / f"{name.partition('-')[0]}.csv").read_text("utf-8").splitlines()
    return list(csv.DictReader(lines))


def _examine(name: str, http: httpx.Client) -> None:
    found = right = 0
    print()
    for case in _cases(name):
        question, files = {"query": case["question"]}, tuple(case.get("supporting", "").split("|"))
        sources = http.post("query", json=question | {"top_k": 5, "synthesize": False}).json()
        answer = re.sub(r"\[\d+\]", "", http.post("query", json=question).json()["answer"] or "")
        is_found = any(
            source["document_id"].endswith(files) and _holds(source["text"], case)
            for source in sources["sources"]
        )
        found, right = found + is_found, right + _holds(answer, case)
        if not (is_found and _holds(answer, case)):
            print(f"{'Found' if is_found else 'Not found'}: {case['question']} → {answer[:80]!r}")
    print(f"{name}: in the top five sources {found}, in the answer {right}, of {len(_cases(name))}")


def _holds(text: str, case: dict[str, str]) -> bool:
    answers = "|".join(map(re.escape, case["answers"].split("|")))
    return bool(
        re.search(rf"(?<![a-z\d])(?<!\d\.)({answers})(?![a-z\d]|\.\d)", text, re.IGNORECASE)
    )


def _load_under_queries(http: httpx.Client, folder: Path) -> None:
    """One client asks for sources, with a pause of 0.2 s or with none, while a job runs."""
    questions = cycle(case["question"] for case in _cases("python"))

    def p95(pause_s: float, goes_on: Callable[[int], bool]) -> float:
        times: list[float] = []
        while len(times) < 2 or goes_on(len(times)):
            started = time.perf_counter()
            http.post(
                "query", json={"query": next(questions), "synthesize": False, "cache": False}
            ).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
            time.sleep(pause_s)
        return quantiles(times, n=20)[-1]

    heading("Pause", "p95 idle", "p95 during a job", "Passages a second")
    for pause_s, pattern in JOBS.items():
        idle, started = p95(pause_s, lambda asked: asked < IDLE_QUERIES), time.perf_counter()
        files = [("files", (path.name, path.read_bytes())) for path in folder.glob(pattern)]
        job = http.post("documents/upload?background=true", files=files).headers["location"]
        busy = p95(
            pause_s, lambda n, job=job: n % 10 > 0 or http.get(job).json()["status"] != "done"
        )
        rate = http.get(job).json()["result"]["passages"] / (time.perf_counter() - started)
        row(f"{pause_s} s", f"{idle:.0f} ms", f"{busy:.0f} ms, {busy / idle:.1f}×", f"{rate:.0f}")


def _scale(http: httpx.Client, sources: Path) -> None:
    """No page's text is used twice, so none comes from the cache."""
    prose = (re.findall(r"[A-Za-z,]+\.?", file.read_text()) for file in sorted(sources.iterdir()))
    lines = iter(textwrap.wrap(" ".join(word for words in prose for word in words), 80))
    heading("PDF pages", "Upload")
    for count in PAGES:
        data = pdf(*([next(lines) for _ in range(LINES_A_PAGE)] for _ in range(count)))
        started = time.perf_counter()
        http.post("documents/upload", files={"files": (f"{count}.pdf", data)}).raise_for_status()
        row(count, f"{time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    typer.run(main)
