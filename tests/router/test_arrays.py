"""The search's arrays, against plain Python and against each other."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from core.records.documents import Document
from core.records.filters import Filter
from router.search.arrays import ABSENT, Postings, best_entries, integers, owners
from router.search.hybrid import HybridSearch
from router.search.pool import Pool
from router.search.scope import Scope
from tests.corpus import CHAIN, DOCUMENTS

QUICK = settings(derandomize=True, max_examples=50, deadline=None)
WORDS = st.lists(st.integers(0, 6), max_size=5)


@QUICK
@given(st.lists(WORDS, max_size=5), WORDS)
def test_postings_find_each_word_s_first_place_in_each_row(rows, wanted):
    flat = [(row, word) for row, words in enumerate(rows) for word in words]
    postings = Postings(integers(word for _, word in flat), owners(rows))
    held = postings.held(integers(wanted), len(rows))
    assert held.tolist() == [[word in words for word in wanted] for words in rows]
    asked = [(row, word) for row in range(len(rows)) for word in wanted]
    found = postings.find(integers(r for r, _ in asked), integers(w for _, w in asked))
    assert found.tolist() == [flat.index(each) if each in flat else ABSENT for each in asked]


@QUICK
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=12))
def test_a_group_s_best_entry_is_the_first_of_equals(entries):
    groups, values = integers(g for g, _ in entries), np.array([v for _, v in entries], float)
    members = ([n for n, (g, _) in enumerate(entries) if g == group] for group in range(4))
    expected = [max(each, key=values.__getitem__, default=ABSENT) for each in members]
    assert best_entries(groups, values, 4).tolist() == expected


def scope_of(app):
    return Scope(app.stores, app.stores.catch_up("default"), Filter())


def test_a_pool_is_the_same_in_whatever_batches_it_is_read(open_app):
    app = open_app(DOCUMENTS)
    search = HybridSearch(CHAIN, scope_of(app), app.models.encoder)
    whole, singly = search.pool.columns, Pool(search.question)
    singly.vocabulary = search.pool.vocabulary
    for passage in search.pool.passages:
        assert singly.add(passage) == singly.columns.size - 1
    assert whole.size > 3 and whole.passages.covered.any()
    for ours, theirs in zip(whole, singly.columns, strict=True):
        assert all(map(np.array_equal, ours, theirs))


def test_nothing_that_a_search_read_outlives_a_change(open_app):
    app = open_app([Document(id="a", text="Ola Berg keeps puffins.")])

    def seen():
        scope = scope_of(app)
        texts = [passage.text for passage in scope.openings(["a", "b"])]
        return texts, scope.term_counts(["puffin"])["puffin"].passages

    (first,) = scope_of(app).openings(["a"])
    assert seen() == (["Ola Berg keeps puffins."], 1)
    app.indexer.add("default", [Document(id=id_, text=f"{id_} terns") for id_ in "ab"])
    assert seen() == (["a terns", "b terns"], 0)
    assert scope_of(app).passages([first.id]) == []
