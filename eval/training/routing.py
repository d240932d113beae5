"""Trains the router: first a model of wording, then one that weighs it against the search."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from core.models.encoder import Encoder
from core.models.network import Network
from core.text.files import read_text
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

Labelled = tuple[str, int]

_COMMON_WORD = 6  # questions
_COMMON_PATTERN = 3
_MOST_QUESTIONS = 300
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


def collect(corpus: TrainingCorpus, scorers: Mapping[str, Network], wording: WordingModel) -> Rows:
    """`wording` must not have seen this suite, or the router would learn to trust it too far."""
    cases = sample([case for case in corpus.cases if _label(case) is not None], _MOST_QUESTIONS)
    weight = min(1, _SUITE_WEIGHT / len(cases)) if cases else 1
    rows = [
        TrainingRow(
            [
                *feature_row(wording.logits(case.question), search_features(path_search.search)),
                *path_features(path_search),
            ],
            _label(case) or 0,
            weight,
        )
        for case, path_search in corpus.searches(cases, scorers)
    ]
    return Rows.of(FEATURES, rows)


def fit(rows: Sequence[Rows]) -> Network:
    return fit_logistic(Rows.joined(rows), strength=0.05)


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
