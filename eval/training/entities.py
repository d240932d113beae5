"""Fits the entity model to the labelled names in `training/entities`."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.neural_network import MLPClassifier

from core.models.entities.features import DocumentCandidates, Features
from core.models.entities.lexicon import Lexicon
from core.models.entities.recognition import TYPES, as_rows
from core.models.network import Network
from core.text.analysis import lines_of
from core.text.candidates import Line
from core.text.names import subject_of
from core.text.outline import first_heading, outline
from eval.suites.format import load_suite
from eval.training.fitting import fit_ensemble
from eval.training.lexicon import build_lexicon

NOTHING = len(TYPES)

_MARKED = re.compile(r"⟦(\w) ([^⟧]+)⟧")
_MARKS = dict(zip("holpdei", range(NOTHING), strict=True))
_FEWEST_NAMES = 5  # that have a feature. With fewer it would only remember them
# Tuned by leaving out one source at a time.
_HIDDEN, _PENALTY, _EPOCHS, _MEMBERS = 16, 0.3, 15, 3
_PAGE_WEIGHT = 2.0  # the pages are closer to real documents than the suites are


class Example(NamedTuple):
    source: str
    name: str
    features: Features
    label: int
    weight: float


def train(data: Path, folder: Path, *, new_lexicon: bool) -> None:
    """Writes the model's files in `folder`."""
    stored = folder / "lexicon.json"
    if new_lexicon:
        stored.write_text(build_lexicon(data / "entities").to_json(), "utf-8")
    network = fit(examples(data, Lexicon.from_json(stored.read_text("utf-8"))))
    (folder / "weights.json").write_text(network.to_json(), "utf-8")


def examples(data: Path, lexicon: Lexicon) -> list[Example]:
    """`data` is the folder `training`."""
    found = []
    for path in sorted((data / "entities" / "labels").glob("*.toml")):
        by_type = tomllib.loads(path.read_text("utf-8"))
        labels = {n: [*TYPES, "nothing"].index(t) for t, names in by_type.items() for n in names}
        own = [
            (name, features)
            for document in load_suite(data / "suites" / path.stem).documents
            for name, features in _candidates(document.title, document.text, lexicon)
            if name in labels
        ]
        times = Counter(name for name, _ in own)
        found += [Example(path.stem, n, f, labels[n], 1 / times[n]) for n, f in own]
    for path in sorted((data / "entities" / "pages").glob("*.md")):
        found += _page_examples(path, lexicon)
    return found


def fit(given: Sequence[Example]) -> Network:
    spread = Counter(f for _, f in {(each.name, f) for each in given for f in each.features})
    names = sorted(feature for feature, count in spread.items() if count >= _FEWEST_NAMES)
    rows = as_rows([each.features for each in given], {name: n for n, name in enumerate(names)})
    labels, weights = [each.label for each in given], [each.weight for each in given]
    model = MLPClassifier((_HIDDEN,), alpha=_PENALTY, max_iter=_EPOCHS, learning_rate_init=0.005)
    layers = fit_ensemble(model, _MEMBERS, rows.astype(np.float32), labels, weights)
    return Network(tuple(names), tuple((w.astype(float), b.astype(float)) for w, b in layers))


def document_lines(title: str, text: str) -> Iterator[Line]:
    """As indexing reads them, but without cutting passages, which needs an encoder."""
    for section in outline(text):
        units = [unit for block in section.blocks for unit in block]
        yield from lines_of(subject_of(title), title, section.headings, text, units)


def _page_examples(path: Path, lexicon: Lexicon) -> Iterator[Example]:
    """Each top heading starts a page. A candidate that isn't marked in it names nothing."""
    for marked in re.split(r"\n(?=# )", path.read_text("utf-8")):
        labels = {name: _MARKS[mark] for mark, name in _MARKED.findall(marked)}
        text = _MARKED.sub(r"\2", marked)
        for name, features in _candidates(first_heading(text) or "", text, lexicon):
            if name in labels or not _is_part(name, labels):
                yield Example(path.stem, name, features, labels.get(name, NOTHING), _PAGE_WEIGHT)


def _is_part(name: str, labels: Mapping[str, int]) -> bool:
    """A part of a name may be a name elsewhere. Where both are accepted, the longer one wins."""
    return any(name in whole for whole in labels)


def _candidates(title: str, text: str, lexicon: Lexicon) -> Iterator[tuple[str, Features]]:
    document = DocumentCandidates(document_lines(title, text), lexicon)
    return ((name, document.features(name)) for name in document.places)
