"""A filter means the same in every store, and that is what the docs say."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.records.access import AccessScope
from core.records.documents import Document, digest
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
PLACES = ["", "hr/", "hr/cases/", "hr/cases", "hr/cases0", "HR/cases/", "h_/", "法务/a/"]
FOLDERS = ["hr", "hr/cases/", "hr/case", "cases", "h_/", "h%", "法务"]
DOCUMENTS = [
    Document(id=f"{PLACES[n % 8]}d{n}", text=f"Nordvik Marine sold boat {n}.", metadata=metadata)
    for n, metadata in enumerate(METADATA)
]

values = st.sampled_from(VALUES)
ranges = st.sampled_from([NUMBERS, DATES]).flatmap(
    lambda scale: st.dictionaries(
        st.sampled_from(["gte", "lte"]), st.sampled_from(scale), min_size=1
    )
)
conditions = values | ranges | st.builds(lambda some: {"in": some}, st.lists(values, max_size=9))
plain = {
    "metadata": st.dictionaries(st.sampled_from(FIELDS), conditions, max_size=2),
    "document_ids": st.lists(st.sampled_from([d.id for d in DOCUMENTS]), max_size=15),
    "folders": st.lists(st.sampled_from(FOLDERS), max_size=3),
}


def some_of(parts):
    """Few at a time, or most filters would match nothing."""
    names = st.sets(st.sampled_from(sorted(parts)), max_size=2)
    return names.flatmap(lambda some: st.fixed_dictionaries({n: parts[n] for n in sorted(some)}))


clause = plain | {"exclude": some_of(plain)}
filters = some_of(clause | {"any_of": st.lists(some_of(clause), max_size=3)})


def kind(value):
    return "date" if value in DATES else "number" if type(value) in (int, float) else type(value)


def meets(value, condition):
    if not isinstance(condition, dict):
        return kind(value) == kind(condition) and value == condition
    if "in" in condition:
        return any(meets(value, each) for each in condition["in"])
    is_comparable = all(kind(bound) == kind(value) for bound in condition.values())
    return is_comparable and condition.get("gte", value) <= value <= condition.get("lte", value)


def verdicts(document, where):
    if "document_ids" in where:
        yield document.id in where["document_ids"]
    if "folders" in where:
        parents = document.id.split("/")[:-1]
        yield any(f.strip("/") in ("/".join(parents[:n]) for n in (1, 2)) for f in where["folders"])
    for field, condition in where.get("metadata", {}).items():
        held = document.metadata.get(field, [])
        yield any(meets(item, condition) for item in (held if isinstance(held, list) else [held]))


def matches(document, where):
    return (
        all(verdicts(document, where))
        and not any(verdicts(document, where.get("exclude", {})))
        and ("any_of" not in where or any(matches(document, each) for each in where["any_of"]))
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


def test_a_filter_without_the_newer_fields_keeps_the_digest_that_its_runs_are_stored_under():
    stored = digest({"document_ids": None, "metadata": {"team": "legal"}})[:32]
    assert AccessScope(filter={"metadata": {"team": "legal"}}).filter_digest == stored


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"exclude": {"folders": ["hr/*"]}}, r"with no \*"),
        ({"folders": ["a" * 1024]}, "at most 1024"),
        ({"folders": ["/"]}, "write a folder"),
        ({"any_of": [{"folders": ["a"] * 300}] * 2}, "400 conditions"),
        ({"any_of": [{"document_ids": ["a"] * 11_000}] * 2}, "21,000 values"),
    ],
)
def test_a_filter_that_would_mislead_or_overwhelm_a_store_is_refused(where, cause):
    with pytest.raises(ValueError, match=cause):
        Filter(**where)


def test_the_largest_filter_runs_inside_the_largest_key_filter(app):
    where = Filter(exclude={"folders": ["ops", *(f"f{n}" for n in range(399))]})
    catalog, both = app.stores.catalog, AccessScope(filter=where).narrowed(where)
    assert catalog.size(catalog.collection("default"), both).documents == 6
