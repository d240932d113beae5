"""The `facts` route on suites of tables. With `--no-model`, its matcher alone.

python -m benchmarks.facts benchmarks/suites/tables
"""

import asyncio
import json
import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import typer

from benchmarks.tables import heading, row
from core.records.documents import DEFAULT_COLLECTION
from eval.suites.format import load_suite
from router.contracts.request import BudgetRequest, QueryRequest
from service.app.application import open_application
from service.config import load_config

VERDICTS = ("right", "declined", "wrong")


def main(
    folders: list[Path], misses: bool = False, rows: Path | None = None, model: bool = True
) -> None:
    """Uses the configured stores and `plan` model. `rows` gets each question's rows, to compare."""
    seen, budget = [], BudgetRequest(max_tokens=None if model else 1)
    for folder in folders:
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        with (
            tempfile.TemporaryDirectory() as data,
            open_application(load_config(), Path(data)) as app,
            asyncio.Runner() as loop,
        ):
            app.indexer.mirror(DEFAULT_COLLECTION, load_suite(folder).documents)
            for case in map(json.loads, (folder / "questions.jsonl").read_text().splitlines()):
                request = QueryRequest(query=case["question"], route="facts", budget=budget)
                response = loop.run(app.engine.query(request))
                found = response.computation if response.answer else None
                verdict = _verdict(found.values, case.get("values")) if found else "declined"
                seen.append(found and found.model_dump(include={"rows", "values"}))
                for kind in (case.get("subtype"), case["type"]):
                    counts[kind][verdict] += 1
                if misses and verdict != ("right" if case["answers"] else "declined"):
                    said = response.answer or response.warnings[0].message.partition(": ")[2]
                    print(verdict, case["question"], case["answers"], "→", said[-220:])
        heading(folder.name, "Questions", *VERDICTS)
        for kind, count in counts.items():
            if kind:
                row(kind, count.total(), *(count[verdict] for verdict in VERDICTS))
    if rows:
        rows.write_text(json.dumps(seen, indent=1))


def _verdict(values: list[Any], right: list[Any] | None) -> str:
    def agree(value: Any, wanted: Any) -> bool:
        if isinstance(wanted, str):  # a row may be given as "name (identifier)"
            return wanted in (value, *re.split(r" \(|\)$", str(value)))
        if isinstance(value, str):  # a cell, as it is written
            value = re.sub(r"[^\d.-]", "", value) or "nan"
        return bool(re.fullmatch(r"-?[\d.]+", str(value))) and abs(float(value) - wanted) < 0.0051

    is_right = right and len(values) == len(right)
    return "right" if is_right and all(any(agree(v, w) for v in values) for w in right) else "wrong"


if __name__ == "__main__":
    typer.run(main)
