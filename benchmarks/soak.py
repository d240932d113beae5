"""SIGKILL in the middle of adding, replacing, deleting, jobs, backups and reindexing.

python -m benchmarks.soak --rounds 100 --seed 1
"""

import tempfile
from pathlib import Path

import typer

from benchmarks.tables import heading, row
from service.wiring.models import Models
from tests.crashes import CONFIG, KINDS, Soak


def main(rounds: int = 100, seed: int = 1) -> None:
    """Stops at the first round that fails, and keeps its data folder."""
    with tempfile.TemporaryDirectory(prefix="trivium-soak-") as scratch:
        soak = Soak(Path(scratch), Models(CONFIG), seed)
        try:
            for number, kind in enumerate(soak.run(rounds), 1):
                print(f"Round {number}, {kind}: passed", flush=True)
        except Exception:
            print(f"The data folder is kept in {soak.data.rename(f'{scratch}-failed')}.")
            raise
    heading("Killed during", "Rounds passed", "Kills that cut work short")
    for kind in KINDS:
        row(kind, soak.counts[kind, "rounds"], soak.counts[kind, "interrupted"])
    print(f"\nAcknowledged writes: {soak.counts['all', 'acknowledged']:,}")


if __name__ == "__main__":
    typer.run(main)
