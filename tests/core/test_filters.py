"""A filter means the same in every store, and that is what the docs say."""

from hypothesis import given, settings
from hypothesis import strategies as st

from core.records.access import AccessScope
from core.records.documents import Document
from core.records.filters import Filter
from router.search.scope import Scope

NUMBERS = [-1, 0, 1, 2.5, 7, 7.0]
DATES = ["2025-12-31", "2026-01-01", "2026-06-30"]
VALUES = [*NUMBERS, *DATES, "7", "a", "A", "", "a' OR 1=1 --", "法务", True, False, None]
FIELDS = ["x", "X", "a b`$"]
METADATA = [
    {},
    *({"x": value, "X": VALUES[-n], FIELDS[2]: VALUES[n::5]} for n, value in enumerate(VALUES)),
]
DOCUMENTS = [
    Document(id=f"d{n}", text=f"Nordvik Marine sold boat {n}.", metadata=metadata)
    for n, metadata in enumerate(METADATA)
]

values = st.sampled_from(VALUES)
ranges = st.sampled_from([NUMBERS, DATES]).flatmap(
    lambda scale: st.dictionaries(
        st.sampled_from(["gte", "lte"]), st.sampled_from(scale), min_size=1
    )
)
conditions = values | ranges | st.builds(lambda some: {"in": some}, st.lists(values, max_size=9))
filters = st.fixed_dictionaries(
    {"metadata": st.dictionaries(st.sampled_from(FIELDS), conditions, max_size=2)},
    optional={"document_ids": st.lists(st.sampled_from([d.id for d in DOCUMENTS]), max_size=15)},
)


def kind(value):
    return "date" if value in DATES else "number" if type(value) in (int, float) else type(value)


def meets(value, condition):
    if not isinstance(condition, dict):
        return kind(value) == kind(condition) and value == condition
    if "in" in condition:
        return any(meets(value, each) for each in condition["in"])
    is_comparable = all(kind(bound) == kind(value) for bound in condition.values())
    return is_comparable and condition.get("gte", value) <= value <= condition.get("lte", value)


def matches(document, where):
    def items(field):
        held = document.metadata.get(field, [])
        return held if isinstance(held, list) else [held]

    return document.id in where.get("document_ids", [document.id]) and all(
        any(meets(item, condition) for item in items(field))
        for field, condition in where["metadata"].items()
    )


def test_every_store_returns_just_the_matching_documents(open_app, any_stores, encoder):
    stores = open_app(DOCUMENTS, stores=any_stores).stores
    collection, vector = stores.catalog.collection("default"), encoder.encode_query("boat")
    passages = stores.catalog.passages_of(collection, [d.id for d in DOCUMENTS])
    owner = {passage.id: passage.document_id for passage in passages}

    @given(filters, st.none() | filters)
    @settings(max_examples=100)
    def check(asked, key_filter):
        right = {
            d.id
            for d in DOCUMENTS
            if matches(d, asked) and (not key_filter or matches(d, key_filter))
        }
        where = AccessScope(filter=key_filter).narrowed(Filter(**asked))
        scope = Scope(stores, collection, where)
        assert {d.id for d in DOCUMENTS if where.admits(d.id, d.metadata)} == right
        assert {d.id for d in scope.documents(100)} == right
        for hits in scope.search([vector, {"boat": 1.0}], 100):
            assert {owner[each] for each in hits} == right
        assert {owner[link.passage_id] for link in scope.links(["nordvik marine"], [])} == right

    check()


def test_a_query_kept_for_one_filter_serves_no_other(open_app):
    table = "| Boat | Berth |\n|---|---|\n| Kestrel | 4 |\n| Osprey | 7 |"
    stores = open_app([Document(text=table, metadata={"x": 1})]).stores
    collection = stores.catalog.collection("default")
    one, true = Filter(metadata={"x": 1}), Filter(metadata={"x": True})  # equal, to Python
    wheres = [one, true, AccessScope(filter=one).narrowed(), AccessScope(filter=true).narrowed()]
    assert [stores.facts.exist(collection, each) for each in wheres] == [True, False, True, False]
