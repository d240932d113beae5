"""What introduces a term: its column's name, or the words before it.

It tells "directed by X" from the cast, and one team's column of a rota from the next.
"""

from functools import lru_cache

import numpy as np

from core.text.sentences import cells
from router.graph.paths.targets import Targets
from router.search.arrays import Bools, Ints
from router.search.question import name_terms

_LABEL_TERMS = 3


def labels(targets: Targets, lines: Ints, terms: list[str], tokens: Ints) -> Bools:
    """The question's terms in each label. `tokens` are the terms' first places in their lines."""
    columns, asked = targets.columns, len(targets.search.question.idf)
    before = np.maximum(tokens[:, None] - np.arange(1, _LABEL_TERMS + 1), -1)
    in_prose = (before >= 0) & (columns.tokens.rows[before] == lines[:, None])
    in_prose &= ~columns.lines.is_row[lines, None] & (columns.tokens.words[before] < asked)
    found = np.zeros((len(lines), asked), dtype=bool)
    found[in_prose.nonzero()[0], columns.tokens.words[before[in_prose]]] = True

    rows = columns.lines.passage[lines]
    heading = columns.passages.heading[rows]
    is_open = ~columns.lines.own[heading]
    wanted = np.flatnonzero((columns.lines.in_header[lines] & is_open).any(axis=1))
    places = np.stack([wanted, rows[wanted], (lines - heading - 1)[wanted]], axis=1)
    question, passages = tuple(targets.search.question.idf), targets.search.pool.passages
    asked_columns: dict[str, list[tuple[int, list[int]]]] = {}
    by_row: dict[tuple[int, int], dict[str, list[int]]] = {}
    entries, labelled = [], []
    for entry, row, place in places.tolist():
        if (row, place) not in by_row:
            start, end, header, _ = passages[row].analysis.sentences[place]
            if header not in asked_columns:
                asked_columns[header] = _asked_columns(header, question)
            by_row[row, place] = _labelled(passages[row].text[start:end], asked_columns[header])
        for term in by_row[row, place].get(terms[entry], ()):
            entries.append(entry)
            labelled.append(term)
    found[entries, labelled] = True
    return np.asarray(found & is_open)


def _asked_columns(header: str, question: tuple[str, ...]) -> list[tuple[int, list[int]]]:
    """Each column that the question names, with the numbers of those terms."""
    return [
        (column, named)
        for column, name in enumerate(_cells(header))
        if (named := [question.index(term) for term in name_terms(name) if term in question])
    ]


def _labelled(row: str, columns: list[tuple[int, list[int]]]) -> dict[str, list[int]]:
    values = _cells(row)
    return {
        term: named
        for column, named in reversed(columns)
        if column < len(values)
        for term in name_terms(values[column])
    }


_cells = lru_cache(maxsize=4096)(cells)
