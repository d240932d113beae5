import pytest

from core.records.documents import Document
from router.search.aliases import Names
from tests.corpus import DOCUMENTS


def notes(**texts):
    return [*DOCUMENTS, *(Document(id=id_, title="Note", text=text) for id_, text in texts.items())]


def links(response):
    """Each path's documents, with the names that it goes by."""
    return {
        frozenset(response.sources[n - 1].document_id for n in path.sources): path.via
        for path in response.paths
    }


def graph(ask, app, question, top_k=2):
    return ask(app, question, route="graph", top_k=top_k, synthesize=False)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("the Harbour Safety Board", "the HSB"),
        ("the HSB", "the Harbour Safety Board"),
        ("Petra Ekdahl", "Ekdahl"),
        ("P. Ekdahl", "Petra Ekdahl"),
        ("Quillon Surveying Ltd", "Quillon"),
    ],
)
def test_a_short_form_of_a_name_links_to_the_full_one(open_app, ask, first, second):
    app = open_app(notes(a=f"The slipway was inspected by {first}.", b=f"For {second}, dial 4410."))
    found = graph(ask, app, "What number do I dial for whoever inspected the slipway?")
    assert links(found)[frozenset("ab")][0] in first + second


def test_a_question_finds_a_name_by_its_acronym_in_any_case(open_app, ask):
    app = open_app(
        notes(a="The Harbour Safety Board sits in Alta.", b="The Ski Club sits in Voss.")
    )
    sources = ask(app, "where does the hsb sit", route="vector", synthesize=False).sources
    assert sources[0].document_id == "a"


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("jane smith", "john smith", True),
        ("j smith", "john smith", False),
        ("dr smith", "john smith", False),
        ("smith", "john smith", False),
        ("mary jane smith", "jane smith", False),
        ("nordvik marine", "nordvik yard", False),
    ],
)
def test_two_people_who_share_a_surname_are_told_apart(one, other, differ):
    assert Names().differ([one], [other]) == Names().differ([other], [one]) == differ


def test_a_path_does_not_go_from_a_person_to_their_namesake(open_app, ask):
    app = open_app(
        notes(a="The slipway was inspected by Petra Ekdahl.", b="For Jonas Ekdahl, dial 4410.")
    )
    found = graph(ask, app, "What number do I dial for whoever inspected the slipway?")
    assert not links(found).get(frozenset("ab"))


def test_stated_aliases_link_passages_and_answer_questions(open_app, ask, llm, remote):
    documents = notes(
        a="The slipway was inspected by the old guard.",
        b="For Quillon Surveying, dial 4410.",
        c="For the canteen, dial 2200.",
    )
    question = "What number do I dial for whoever inspected the slipway?"
    assert not links(graph(ask, open_app(documents), question)).get(frozenset("ab"))
    names = {"aliases": [["Quillon Surveying", "old guard", "Big Q"]]}
    app = open_app(documents, llm=llm, collections={"default": {"names": names}})
    assert links(graph(ask, app, question))[frozenset("ab")] in (
        ["old guard"],
        ["Quillon Surveying"],
    )
    remote.script("Dial 4410 [1].")
    assert "4410" in ask(app, "What do I dial for big q?").sources[0].text
    assert "the same thing: Quillon Surveying; old guard; Big Q" in remote.prompts[0]


def test_names_stated_to_be_distinct_do_not_link(open_app, ask):
    documents = notes(
        a="The slipway was inspected by Quillon Surveying.", b="For Quillon Bakery, dial 4410."
    )
    question = "What number do I dial for whoever inspected the slipway?"
    assert links(graph(ask, open_app(documents), question))[frozenset("ab")]
    app = open_app(documents, names={"distinct": [["Quillon Surveying", "Quillon Bakery"]]})
    assert not links(graph(ask, app, question)).get(frozenset("ab"))
