from collections import Counter
from pathlib import Path

import pytest

from core.errors import InvalidInput
from eval.metrics.scores import holds_quote
from eval.suites.format import Case, load_suite, sample

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / "corpus.jsonl").write_text('{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}')
        (tmp_path / name).write_text(text, "utf-8-sig")
        return load_suite(tmp_path).cases

    return load


@pytest.mark.parametrize("folder", [ROOT / "examples", *sorted(ROOT.glob("training/suites/*"))])
def test_every_quote_in_our_suites_is_in_a_supporting_document(folder):
    suite = load_suite(folder)
    texts = {document.id: document.text for document in suite.documents}
    quoted = [(case, quote) for case in suite.cases for quote in case.quotes or ()]
    assert quoted
    assert all(any(holds_quote(texts[id_], q) for id_ in case.supporting) for case, q in quoted)


def test_a_sample_keeps_each_types_share_and_only_grows():
    cases = [Case(id=n, question="?", type="rare" if n < 20 else "common") for n in range(100)]
    assert Counter(case.type for case in sample(cases, 10)) == {"rare": 2, "common": 8}
    assert {c.id for c in sample(cases, 10)} < {c.id for c in sample(cases, 30)}
    assert sample(cases, None) == cases


@pytest.mark.parametrize("delimiter", ";\t")
def test_the_header_tells_the_delimiter(load, delimiter):
    (case,) = load("questions.csv", f"question{delimiter}answers\nWho, then?{delimiter}1,5")
    assert (case.question, case.answers) == ("Who, then?", ["1,5"])


@pytest.mark.parametrize("above", ["sep=;", "One question, one row;\n;", '"Made: May";x'])
def test_lines_above_the_header_are_passed_over(load, above):
    (case,) = load("questions.csv", f'{above}\nid;"Question"\n7;Who, then?')
    assert (case.id, case.question) == ("7", "Who, then?")


def test_a_spreadsheet_export_is_read(load):
    text = (
        ' Question ,answers,supporting,notes\r\n"Who, then?",A | B,"[1, 2]",x\r\n,,,\r\nWhy?,,,\r\n'
    )
    first, second = load("questions.csv", text)
    assert (first.question, first.answers, first.supporting) == (
        "Who, then?",
        ["A", "B"],
        ["1", "2"],
    )
    assert second.accepted is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("questions.csv", "query,answers\na,b", "named `question`"),
        ("questions.csv", "question,id,ID\na,1,2", "two columns are named `id`"),
        ("questions.csv", "Title\n\nquestion\nWho, then?", "line 4: more cells"),
        ("questions.csv", "question,answers\nWho, then?,A", "line 2: more cells"),
        ("questions.csv", 'question\n"open', "not valid CSV"),
        ("questions.jsonl", '{"question": "a", "supporting": [3]}', "document '3'"),
        ("questions.jsonl", '{"answers": []}', "line 1: question"),
        ("questions.jsonl", "", "no questions"),
    ],
)
def test_a_broken_suite_is_refused_with_the_cause(load, name, text, message):
    with pytest.raises(InvalidInput, match=message):
        load(name, text)
