"""Builds the entity model's lexicon from public word vectors and word counts."""

import gzip
import json
import math
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from core.models.entities.lexicon import Lexicon

# Where both know a word, the later one decides.
_VOCABULARIES = ("google-bert/bert-base-multilingual-cased", "google-bert/bert-base-cased")
_SURE_ENOUGH = 0.4
_COUNTED_WORDS = 65_000
_LAST_CASED_LETTER = "\u052f"  # Latin, Greek and Cyrillic
_CAPITAL_SHARES = (0.1, 0.3, 0.6, 0.85)


def build_lexicon(folder: Path) -> Lexicon:
    """Needs the package `spacy-lookups-data`, and downloads 1.1 GB of models."""
    examples = {
        form: name
        for word, name in _listed(folder / "words.toml").items()
        for form in (word, word[0].upper() + word[1:])
    }
    classes: dict[str, str] = {}
    for model in _VOCABULARIES:
        classes |= _classes(model, examples)
    names = _listed(folder / "names.toml")
    classes |= examples | names
    needed = {w: c for w, c in classes.items() if w == w.lower() or classes.get(w.lower()) != c}
    proper = (word.lower() for word, name in names.items() if name in ("product", "organisation"))
    return Lexicon(needed, _capitalisation() | dict.fromkeys(proper, "4"))


def _listed(path: Path) -> dict[str, str]:
    by_class = tomllib.loads(path.read_text("utf-8"))
    return {word: name for name, words in by_class.items() for word in words.split()}


def _classes(model: str, known: Mapping[str, str]) -> dict[str, str]:
    """Spreads the examples' classes over a model's vocabulary, by a linear probe of its vectors."""
    pieces = Path(hf_hub_download(model, "vocab.txt")).read_text("utf-8").split("\n")
    with safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as tensors:
        table = tensors.get_tensor("bert.embeddings.word_embeddings.weight")
    rows = {
        word: row
        for row, word in enumerate(pieces)
        if len(word) > 1 and word.isalpha() and max(word) <= _LAST_CASED_LETTER
    }
    vectors = table[list(rows.values())]
    vectors = normalize(vectors - vectors.mean(axis=0))
    probe = LogisticRegression(C=30, class_weight="balanced", max_iter=300)
    probe.fit(vectors[[word in known for word in rows]], [known[w] for w in rows if w in known])
    return {
        word: str(probe.classes_[row.argmax()]) if row.max() >= _SURE_ENOUGH else "word"
        for word, row in zip(rows, probe.predict_proba(vectors), strict=True)
    }


def _capitalisation() -> dict[str, str]:
    packed = files("spacy_lookups_data").joinpath("data/en_lexeme_prob.json.gz").read_bytes()
    total, capitalised = defaultdict[str, float](float), defaultdict[str, float](float)
    for word, log_probability in json.loads(gzip.decompress(packed)).items():
        if word.isalpha() and word.isascii():
            total[word.lower()] += math.exp(log_probability)
            capitalised[word.lower()] += math.exp(log_probability) * (not word.islower())
    commonest = sorted(total, key=lambda word: (-total[word], word))[:_COUNTED_WORDS]
    return {w: str(np.digitize(capitalised[w] / total[w], _CAPITAL_SHARES)) for w in commonest}
