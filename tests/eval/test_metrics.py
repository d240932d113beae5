from types import SimpleNamespace

import pytest

from eval.metrics import scores
from eval.suites.format import Case


@pytest.mark.parametrize(
    ("answer", "accepted", "contains", "exact", "f1"),
    [
        ("The Tromsø.", "tromsø", 1, 1, 1),
        ("Tromso", "Tromsó", 1, 0, 0),
        ("in north Oslo", "Oslo", 1, 0, 0.5),
        ("nobody", "no", 0, 0, 0),
        ("128 days", "28 days", 0, 0, 0.5),
        ("3.5 days", "5 days", 0, 0, 0.5),
        ("$1,200", "1200", 1, 1, 1),
        ("负责人是裴知远。", "裴知远", 1, 0, 0.6),
        ("", "Oslo", 0, 0, 0),
        # Worked out from SQuAD's definition: punctuation joins words, and every article goes.
        ("state-of-the-art", "state of the art", 1, 0, 0),
        ("U.S. Army", "US army", 0, 1, 1),
        ("band B", "band A", 0, 0, 2 / 3),
        ("New York, New York", "New York City", 0, 0, 4 / 7),
        # And from HotpotQA's: a yes or a no gets no part marks.
        ("Yes, both are", "yes", 1, 0, 0),
        ("no", "no man's land", 0, 0, 0),
    ],
)
def test_answer_metrics(answer, accepted, contains, exact, f1):
    assert scores.contains(answer, accepted) == contains
    assert scores.exact_match(answer, accepted) == exact
    assert scores.f1(answer, accepted) == pytest.approx(f1)


def test_rouge_l_counts_words_in_order():
    assert scores.rouge_l("police killed the gunman", "the gunman police killed") == 0.5


def test_recall_counts_quotes_where_there_are_any_and_ranks_by_score():
    found = [("a", "low", 0.1), ("a", "one\ntwo", 0.9), ("b", "three", 0.8)]
    sources = [SimpleNamespace(document_id=d, text=text, score=score) for d, text, score in found]
    case = Case(question="?", supporting=["a", "b"])
    assert [scores.recall(case, sources, k) for k in (1, 2)] == [0.5, 1]
    quoted = case.model_copy(update={"quotes": ["one two", "low"]})
    assert [scores.recall(quoted, sources, k) for k in (2, 3)] == [0.5, 1]
    assert scores.recall(Case(question="?"), sources, 5) is None


@pytest.mark.parametrize(
    ("labels", "answer", "accuracy", "net"),
    [
        ({"answers": ["28 days"]}, "Staff get 28 days [1].", 1, 1),
        ({"answers": ["28 days"]}, None, 0, 0),
        ({"answers": []}, None, 1, 0),
        ({"answers": []}, "28 days", 0, -1),
        ({"answers": ["28 days"]}, "It may be 28 days. " + "Or something else. " * 30, 1, -1),
        ({"answers": ["no"]}, "Yes, there is no limit.", 1, -1),
        ({"answers": ["no"]}, "No. There is a limit.", 1, 1),
        ({"parts": [["Ann", "Lee"], "Oslo"]}, "Lee, in Oslo.", 1, 1),
        ({"parts": [["Ann", "Lee"], "Oslo"]}, "In Oslo.", 0, -1),
        ({"answers": ["paid"], "wrong": ["not paid"]}, "It is not paid.", 0, -1),
    ],
)
def test_an_answer_is_right_wrong_or_neither(labels, answer, accuracy, net):
    found = scores.answer_scores(Case(question="?", **labels), answer, None)
    assert (found["accuracy"], found["right"], found["wrong"]) == (accuracy, net > 0, net < 0)
