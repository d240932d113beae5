"""Puts like things together: the parts of different runs, and the runs of one task."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import AgglomerativeClustering

from core.models.encoder import Encoder, likeness
from core.text.terms import overlap, terms, words
from router.contracts.response import Worker
from router.flows.templates import names_in

Item = TypeVar("Item")

# Chosen on 22 model-written wordings of 7 questions, without their subjects. The default encoder
# puts nine in ten of the like pairs above it, and nine in ten of the others below.
_LEAST_LIKENESS = 0.33
_NEVER = -1e6  # no average of likenesses recovers from it
_ASKING = frozenset({"who", "when", "where", "why"})
_PLACE = re.compile(r"\{\w+\}(?:['’]s)?")


class PlannedPart(NamedTuple):
    run_id: str
    wording: str
    """With `{name}` where its subject stood."""
    worker: Worker


def clusters(
    items: Sequence[Item], likeness: NDArray[np.float64], least: float
) -> list[list[Item]]:
    """By average linkage, in the order of their first items."""
    if len(items) < 2:
        return [[item] for item in items]
    model = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - least
    )
    found = defaultdict(list)
    for item, label in zip(items, model.fit_predict(np.maximum(1 - likeness, 0)), strict=True):
        found[label].append(item)
    return list(found.values())


def like_parts(parts: Sequence[PlannedPart], encoder: Encoder) -> list[list[PlannedPart]]:
    """Two parts of one run are never alike: its planner meant them to differ."""
    wordings = list(dict.fromkeys(part.wording for part in parts))
    rows = [wordings.index(part.wording) for part in parts]
    alike = _likeness(wordings, encoder)[np.ix_(rows, rows)]
    run_ids = np.array([part.run_id for part in parts])
    alike[run_ids[:, None] == run_ids] = _NEVER
    return clusters(parts, alike, _LEAST_LIKENESS)


def overlaps(sets: Sequence[set[Item]]) -> NDArray[np.float64]:
    """Of each pair."""
    return np.array([[overlap(a, b) for a in sets] for b in sets])


def _likeness(wordings: Sequence[str], encoder: Encoder) -> NDArray[np.float64]:
    """Shared words decide in a language that the encoder doesn't know."""
    bare = [_PLACE.sub("", wording) for wording in wordings]
    alike = np.maximum(likeness(encoder, bare, bare), overlaps([{*terms(text)} for text in bare]))
    np.fill_diagonal(alike, 1)
    # The encoder takes "Who founded it?" and "When was it founded?" for one question.
    asking = [next((word for word in words(text) if word in _ASKING), "") for text in bare]
    places = [" ".join(sorted({*names_in(wording)})) for wording in wordings]
    return np.where(_clashes(asking) | _clashes(places), 0, alike)


def _clashes(labels: Sequence[str]) -> NDArray[np.bool_]:
    """The pairs whose labels differ. An empty one goes with any."""
    return np.array([[bool(a and b and a != b) for a in labels] for b in labels])
