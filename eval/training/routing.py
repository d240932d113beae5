"""Trains the router: first a model of wording, then one that weighs it against the search."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from core.models.encoder import Encoder
from core.models.network import Network
from core.text.files import read_text
from core.text.terms import chinese_share
from eval.metrics.scores import holds_quote
from eval.suites.format import RIGHT_ROUTE, Case, sample
from eval.training.corpora import TrainingCorpus
from eval.training.fitting import Rows, TrainingRow, fit_logistic
from router.classify import specialists
from router.classify.ladder import (
    CLASSES,
    FEATURES,
    QUICK_FEATURES,
    feature_row,
    path_features,
    search_features,
)
from router.classify.wording import WordingModel, patterns, tokens
from router.search.hybrid import HybridSearch

Labelled = tuple[str, int]

_COMMON_WORD = 6  # questions
_COMMON_PATTERN = 3
_MOST_QUESTIONS = 300
_CHATTY_SHARE = 0.25
_READ_ON_VECTOR, _IF_VECTOR_WOULD_DO = 3, 0.5
_SUITE_WEIGHT = 130  # questions: a large public set counts as much as one company suite


def written_questions(folder: Path) -> list[Labelled]:
    return _read_questions(folder, {route: label for label, route in enumerate(CLASSES)})


def labelled(cases: Iterable[Case]) -> list[Labelled]:
    return [(case.question, label) for case in cases if (label := _label(case)) is not None]


def fit_wording(questions: Sequence[Labelled]) -> WordingModel:
    used_in = Counter(word for text, _ in questions for word in set(tokens(text)))
    vocabulary = frozenset(w for w, n in used_in.items() if n >= _COMMON_WORD and not w.isdigit())
    found = [patterns(text, vocabulary) for text, _ in questions]
    seen_in = Counter(pattern for each in found for pattern in each)
    vectorizer = DictVectorizer()
    table = vectorizer.fit_transform(
        {pattern: 1 for pattern in each if seen_in[pattern] >= _COMMON_PATTERN} for each in found
    )
    model = LogisticRegression(C=0.5, max_iter=1000, fit_intercept=False)
    model.fit(table, [label for _, label in questions])
    weights = zip(vectorizer.feature_names_, model.coef_.T.round(3).tolist(), strict=True)
    return WordingModel(vocabulary, dict(weights))


def specialist_questions(folder: Path, cases: Iterable[Case]) -> list[Labelled]:
    """`cases` are all of the other kinds."""
    files = dict.fromkeys((*CLASSES, "lookalikes"), 0)
    files |= {name: label for label, name in enumerate(specialists.CLASSES) if label}
    return _read_questions(folder, files) + [(case.question, 0) for case in cases]


def fit_meaning(questions: Sequence[Labelled], encoder: Encoder) -> specialists.Meaning:
    vectors = [encoder.encode_query(text) for text, _ in questions]
    is_global = [specialists.CLASSES[label] == "global" for _, label in questions]
    model = LogisticRegression(C=20, max_iter=1000).fit(vectors, is_global)
    weights, bias = model.coef_[0].round(3).tolist(), round(float(model.intercept_[0]), 3)
    return specialists.Meaning(encoder=encoder.identity, weights=weights, bias=bias)


def collect(
    corpus: TrainingCorpus,
    scorers: Mapping[str, Network],
    wording: WordingModel,
    openings: Sequence[str] = (),
) -> Rows:
    """`wording` must not have seen this suite, or the router would learn to trust it too far.

    Some questions get one of the `openings`, so that length alone doesn't look like a chain.
    """
    cases = sample([case for case in corpus.cases if _label(case) is not None], _MOST_QUESTIONS)
    weight, rng = min(1, _SUITE_WEIGHT / len(cases)) if cases else 1, random.Random(0)
    cases = [
        case.model_copy(update={"question": f"{rng.choice(openings)} {case.question}"})
        if openings and not chinese_share(case.question) and rng.random() < _CHATTY_SHARE
        else case
        for case in cases
    ]
    rows = [
        TrainingRow(
            [
                *feature_row(wording.logits(case.question), search_features(path_search.search)),
                *path_features(path_search),
            ],
            _label(case) or 0,
            weight * (_IF_VECTOR_WOULD_DO if _vector_would_do(case, path_search.search) else 1),
        )
        for case, path_search in corpus.searches(cases, scorers)
    ]
    return Rows.of(FEATURES, rows)


def _vector_would_do(case: Case, search: HybridSearch) -> bool:
    """It is a chain by its type, but the cheaper route's passages hold all its evidence."""
    read = search.passages[:_READ_ON_VECTOR]
    held = [any(holds_quote(each.text, quote) for each in read) for quote in case.quotes or ()]
    return RIGHT_ROUTE[case.kind] == "graph" and bool(held) and all(held)


def fit(rows: Sequence[Rows]) -> Network:
    return fit_logistic(Rows.joined(rows), strength=0.02)


def fit_quick(rows: Sequence[Rows]) -> Network:
    """Without the features that take a hop."""
    return fit([each.leading(len(QUICK_FEATURES)) for each in rows])


def _read_questions(folder: Path, labels: Mapping[str, int]) -> list[Labelled]:
    """`labels` has each file's, by its name. A file holds one question a line."""
    return [
        (line, label)
        for name, label in labels.items()
        for line in read_text(folder / f"{name}.txt").splitlines()
        if line
    ]


def _label(case: Case) -> int | None:
    route = RIGHT_ROUTE.get(case.kind)
    return CLASSES.index(route) if route in CLASSES else None
