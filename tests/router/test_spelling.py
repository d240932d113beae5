import pytest

from core.records.access import EVERYTHING
from core.records.documents import Document
from core.text.links import page_links
from core.text.paths import path_of
from router.search.hybrid import HybridSearch
from tests.corpus import DOCUMENTS

NOTES = {
    "sabbatical": "A sabbatical lasts three months. The salad bar is free. Karen signs for it.",
    "lodz": "Łódź has two of our depots.",
    "ticket": "MNT-1501 was closed by the night shift.",
    "joined": "PRT2207 is out of stock.",
    "traditional": "臺灣辦公室的會議記錄由陳經理保管。",
    "simplified": "广州仓库的发货时间是每周三。",
    "portuguese": "As matrículas dos alunos novos são confirmadas pela secretaria em janeiro.",
    "hyphen": "The check-in is at nine, in the 27th week.",
    "link": "Use [the form](https://forms.example.org/zebra) for that.",
}
CLIENTS = ["acme", "birchwood", "corvid", "dunlin", "elmsworth", "fenwick", "garnet", "hollis"]


def test_a_question_finds_what_is_written_another_way(open_app):
    app = open_app([*DOCUMENTS, *(Document(id=id_, text=text) for id_, text in NOTES.items())])

    def by_words(question):
        scope = app.engine.scope("default", EVERYTHING)
        best = max(HybridSearch(question, scope, app.models.encoder).ranked, key=lambda m: m.bm25)
        return best.passage.document_id if best.bm25 else None

    expected = {
        "sabatical": "sabbatical",
        "Sabbaticla": "sabbatical",
        "Lodz": "lodz",
        "Łódź": "lodz",
        "MNT1501": "ticket",
        "prt-2207": "joined",
        "PRT 2207": "joined",
        "台湾办公室": "traditional",
        "廣州倉庫": "simplified",
        "confirmar": "portuguese",
        "checkin": "hyphen",
        "27": "hyphen",
        "salsa": None,  # real words and short names are no typos
        "salads": "sabbatical",
        "frees": "sabbatical",
        "Kasen": None,
        "zebra": None,
    }
    assert {question: by_words(question) for question in expected} == expected


def test_a_folders_name_tells_like_files_apart_also_for_the_model(open_app, ask, llm, remote):
    contracts = [
        Document(id=f"clients/{name}/contract.md", title="Contract", text=f"Notice is {n} weeks.")
        for n, name in enumerate(CLIENTS, 2)
    ]
    remote.script(lambda _: "NO_ANSWER")
    response = ask(open_app(contracts, llm=llm), "What notice does Fenwick have?", route="vector")
    assert response.sources[0].document_id == "clients/fenwick/contract.md"
    assert "[1] clients/fenwick/contract: Contract" in str(remote.requests[0])


@pytest.mark.parametrize(
    ("id_", "path"),
    [("a/b.c.md", "a/b.c"), ("https://x.org/hr/leave", "hr/leave"), ("3fa9c2", ""), ("v1.2", "")],
)
def test_only_an_id_that_is_a_path_is_searched(id_, path):
    assert path_of(id_) == path


@pytest.mark.parametrize(
    ("address", "page", "target"),
    [
        ("../hr/sick%20leave.md#pay", "book/it/vpn.md", ("book/hr/sick leave.md", "pay")),
        ("#pay", "book/vpn.md", ("book/vpn.md", "pay")),
        ("/hr/leave", "https://x.org/it/vpn", ("https://x.org/hr/leave", "")),
    ],
)
def test_a_link_is_resolved_against_its_page(address, page, target):
    (link,) = page_links(f"![a picture](a.png) See [this]({address}).", page)
    assert (link.document_id, link.section) == target
