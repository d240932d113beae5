"""How well entities are found, and how quickly they are browsed.

python -m benchmarks.entities labels
python -m benchmarks.entities sample suites/guidebook
python -m benchmarks.entities scale suites/hotpotqa
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import typer

from benchmarks.configs import search_only
from core.models.entities.recognition import TYPES, EntityModel, shipped_model
from core.records.access import EVERYTHING
from core.records.documents import Document
from core.text.plain import plain
from eval.suites.format import load_suite
from eval.training.entities import NOTHING, examples, fit
from router.graph.communities import list_communities
from router.graph.directory import Directory
from router.graph.entities import entity, list_entities
from router.graph.entity_paths import shortest_path
from router.search.scope import Scope
from service.app.application import Application, open_application
from service.wiring.models import Models

YARDSTICK = "dslim/bert-base-NER"
FOLDS = 5

commands = typer.Typer()


@commands.command()
def labels(threshold: float = 0.7) -> None:
    """Precision and recall on the model's own labels, with each source left out in turn."""
    lexicon = shipped_model().lexicon
    every = examples(Path("training"), lexicon)
    sources = sorted({each.source for each in every})
    print("| Source | Candidates | Precision | Recall | Right type |\n|---|---|---|---|---|")
    for fold in (sources[start::FOLDS] for start in range(FOLDS)):
        model = EntityModel(lexicon, fit([each for each in every if each.source not in fold]))
        for source in fold:
            own = [each for each in every if each.source == source]
            judged = list(model.judge([each.features for each in own]))
            truth = np.array([each.label for each in own])
            taken = np.array([each.probability >= threshold for each in judged])
            types, real = np.array([TYPES.index(each.type) for each in judged]), truth != NOTHING
            shares = real[taken], taken[real], (types == truth)[taken & real]
            print(f"| {source} | {len(own)} | {' | '.join(f'{s.mean():.0%}' for s in shares)} |")


@commands.command()
def sample(suite: Path, size: int = 100, passages: int = 100, seed: int = 0) -> None:
    """Entities to label, and the share of a large NER model's names that are listed."""
    from transformers import pipeline

    with _indexed(load_suite(suite).documents) as app:
        scope, chance = _scope(app), random.Random(seed)
        listed, total = list_entities(scope, "", scope.size * 100, 0)
        print(f"{total} entities in {scope.size} passages")
        for each in chance.sample(listed, min(size, total)):
            print(f"{each.name}\t{each.type}")
        directory = scope.entities(Directory)
        ids = [id_ for document in directory.documents.values() for id_ in document.passages]
        read = scope.passages(chance.sample(ids, min(passages, len(ids))))
    tagger = pipeline("ner", YARDSTICK, aggregation_strategy="first")
    names = {
        text[found["start"] : found["end"]]
        for text in (plain(passage.text) for passage in read)
        for found in tagger(text)
        if found["score"] >= 0.9 and found["entity_group"] != "MISC"
    }
    missed = sorted(name for name in names if directory.find(name) not in directory.things)
    print(f"Listed: {len(names) - len(missed)} of {len(names)} names. Missed: {missed}")


@commands.command()
def scale(suite: Path, copies: int = 10) -> None:
    """Copies add passages without being embedded again, but they add no names."""
    documents = load_suite(suite).documents
    copied = [d.model_copy(update={"id": f"{n}/{d.id}"}) for n in range(copies) for d in documents]
    with _indexed(copied) as app:
        print(f"{_scope(app).size:,} passages\n| Request | Seconds |\n|---|---|")
        _time("The first listing", lambda: list_entities(_scope(app), "", 50, 0))
        _time("A later one", lambda: list_entities(_scope(app), "", 50, 50))
        _time("A search", lambda: list_entities(_scope(app), "an", 50, 0))
        *_, one, other = list_entities(_scope(app), "", 102, 0)[0]
        _time("An entity", lambda: entity(_scope(app), one.id))
        _time("A path", lambda: shortest_path(_scope(app), one.id, other.id))
        app.indexer.add("default", [Document(text="Ingrid Solheim lives in Tromsø.")])
        _time("A listing after a write", lambda: list_entities(_scope(app), "", 50, 0))
        list_communities(_scope(app), 0, 1, 0)
        _time("A page of communities", lambda: list_communities(_scope(app), 2, 50, 0))


@contextmanager
def _indexed(documents: list[Document]) -> Iterator[Application]:
    config = search_only()
    with (
        tempfile.TemporaryDirectory() as folder,
        open_application(config, Path(folder), Models(config)) as app,
    ):
        app.indexer.add("default", documents)
        yield app


def _scope(app: Application) -> Scope:
    return app.engine.scope("default", EVERYTHING)


def _time(label: str, request: Callable[[], object]) -> None:
    started = time.perf_counter()
    request()
    print(f"| {label} | {time.perf_counter() - started:.2f} |", flush=True)


if __name__ == "__main__":
    commands()
