import pytest

from core.records.documents import Document
from core.records.filters import Filter
from core.text.outline import outline
from indexers.chunking.articles import articles
from indexers.chunking.splitting import split
from router.graph.paths.search import PathSearch
from router.search.hybrid import HybridSearch
from router.search.scope import Scope
from tests.corpus import CHAIN, DOCUMENTS

NAMES = ["Alta", "Bodø", "Molde", "Hamar", "Voss", "Narvik"]


@pytest.fixture
def subjects(encoder):
    def subjects(text, title=""):
        pieces = split(Document(title=title, text=text), outline(text), encoder)
        return [article.subject for article in articles(title, pieces)]

    return subjects


def test_each_entry_of_a_compendium_has_its_own_subject(subjects):
    entries = "".join(
        f"## {n} (town)\n\n{n} is a town.\n\n### Sights\n\nA church.\n\n" for n in NAMES
    )
    assert subjects(f"# Towns\n\n{entries}", "Gazetteer") == NAMES


def test_a_report_s_sections_share_its_subject(subjects):
    parts = ("Scope", "Timeline", "Cause", "Impact", "Actions", "Lessons")
    assert subjects("".join(f"## {p}\n\nIt was bad.\n\n" for p in parts), "Outage") == ["Outage"]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("Gone with the Wind is a film.", "Gone with the Wind"),
        ("Ingrid Solheim (born 1970) designs boats.", "Ingrid Solheim"),
        ("# Leave\n\nStaff get 28 days.", "Leave"),
        ("In March, the site was down.", ""),
        ("The spare key is in the shed.", ""),
        ("It is late.", ""),
    ],
)
def test_an_untitled_text_is_about_what_it_opens_by_defining(subjects, text, subject):
    assert subjects(text) == [subject]


def test_a_compendium_s_title_neither_hides_its_entries_subjects_nor_links_them(open_app):
    text = "".join(f"## {name}\n\n{name} is a town.\n\n" for name in NAMES)
    others = [Document(text=f"Note {n}.") for n in range(40)]
    app = open_app([Document(title="Nordic Atlas", text=text), *others])
    scope = Scope(app.stores, app.stores.catalog.collection("default"), Filter())
    search = HybridSearch("Is Alta a town like Voss?", scope, app.models.encoder)
    first, second, *_ = search.ranked
    assert {first.subject, second.subject} == {"alta", "voss"}
    sharing = PathSearch(search, {}).bridges_from([first], [second]).sharing
    (shared,) = sharing.shared[sharing.targets.place[second]].nonzero()
    assert [sharing.anchors[each].key for each in shared] == ["town"]


def test_a_chain_runs_between_the_entries_of_one_file(open_app, ask):
    entries = [(d.title, d.text) for d in DOCUMENTS[:3]] + [(n, f"{n} is a town.") for n in NAMES]
    text = "".join(f"## {title}\n\n{body}\n\n" for title, body in sorted(entries))
    response = ask(open_app([Document(text=text)]), CHAIN, route="graph", top_k=3, synthesize=False)
    assert {s.headings[0] for s in response.sources} == {d.title for d in DOCUMENTS[:3]}
