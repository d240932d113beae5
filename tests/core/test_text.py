import codecs

import pytest

from core.errors import InvalidInput
from core.text.files import decode
from core.text.language import language_of
from core.text.names import identifiers, longest_keys, name_key, names, possible_keys
from core.text.sentences import sentence_spans
from core.text.terms import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [("Café", "cafe"), ("ＯＰＳ－１２", "ops-12"), ("1,200", "1200"), ("renewals", "renewal")],
)
def test_spellings_that_readers_take_as_one_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_languages_named_with_symbols_stay_apart():
    assert terms("C++, C# or C") == ["c++", "c#", "c"]


def test_chinese_is_cut_into_words_even_beside_latin_text():
    assert {"上海", "办公室", "ops-12"} <= set(terms("上海的办公室OPS-12"))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("It went to J. R. Okafor at the Bank of England.", ["J. R. Okafor", "Bank of England"]),
        ("Ask Ingrid Solheim", ["Ask Ingrid Solheim", "Ingrid Solheim"]),
        ("Payments are late, says Vasko.", ["Vasko"]),
        ("nothing here is a name", []),
    ],
)
def test_names_are_found_by_their_capitals(sentence, expected):
    assert list(names(sentence)) == expected


def test_identifiers_include_codes_handles_and_labels_but_not_quantities():
    found = set(
        identifiers("@mara moved `ledger` and dry_run to Tier 2 in OPS-12: 3.5% on 2026-01-02")
    )
    assert found == {"mara", "ledger", "dry_run", "Tier 2", "OPS-12"}


def test_a_title_with_small_words_is_among_the_possible_keys():
    keys = possible_keys("She directed Gone with the Wind in 1939.", any_case=False)
    assert name_key("Gone with the Wind") in keys
    assert "directed" not in keys


def test_a_longer_name_hides_the_names_inside_it():
    assert longest_keys({"new york", "new york times", "yorkshire"}) == [
        "new york times",
        "yorkshire",
    ]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Holm paid 3.50 at No. 4. ", "He left."],
        ["前台九点开门。", "六点关门！"],
        [
            "[09:01] mara: the booking site is down again and I can't see why yet\n",
            "[09:02] teo: on it",
        ],
        ["This line was wrapped by a mail program because it ran on past\nthe margin."],
        ["Pasted from a page.\xa0", "Its spaces don't break."],
        ["1. First item\n", "2. Second item"],
    ],
)
def test_sentence_boundaries(sentences):
    text = "".join(sentences)
    assert [text[a:b] for a, b in sentence_spans(text)] == [s.strip() for s in sentences]


@pytest.mark.parametrize(
    "data", [codecs.BOM_UTF8 + "é\nb".encode(), "é\r\nb".encode("utf-16"), "é\rb".encode()]
)
def test_byte_order_marks_and_line_ends_make_no_difference(data):
    assert decode(data, "a.txt") == "é\nb"


@pytest.mark.parametrize("data", ["办公室".encode("gbk"), "é".encode("cp1252"), b"a\0b\0"])
def test_other_encodings_are_refused_by_name(data):
    with pytest.raises(InvalidInput, match=r"a\.txt isn't UTF-8"):
        decode(data, "a.txt")


@pytest.mark.parametrize(
    ("question", "language"),
    [
        ("Quantos dias de férias eu tenho?", "Portuguese"),
        ("上海办公室的负责人是谁？", "Chinese"),
        ("Ilang araw ang bakasyon ko sa isang taon?", "Tagalog"),
        ("401k provider", None),
    ],
)
def test_a_language_is_named_only_where_it_is_clear(question, language):
    assert language_of(question) == language
