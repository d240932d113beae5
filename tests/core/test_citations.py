import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.text.citations import CitationFilter, cited_numbers


def filtered(pieces):
    reply = CitationFilter(sources=3)
    shown = "".join(map(reply.feed, pieces)) + reply.finish()
    assert shown == reply.text
    return reply


@pytest.mark.parametrize(
    ("written", "kept", "dropped"),
    [
        ("Oslo [1][9].", "Oslo [1].", [9]),
        ("Oslo [0].", "Oslo.", [0]),
        ("Oslo [1, 2] and 【3】", "Oslo [1][2] and [3]", []),
        ("Oslo [Source 2-4]", "Oslo [2][3]", [4]),
        ("Use `rows[7]` since [2024] [1]", "Use `rows[7]` since [2024] [1]", []),
        ("No", "No", []),
    ],
)
def test_citations_are_normalised_and_unknown_ones_dropped(written, kept, dropped):
    for pieces in ([written], written):
        reply = filtered(pieces)
        assert (reply.text, reply.dropped, reply.declined) == (kept, dropped, False)


@pytest.mark.parametrize("written", ["NO_ANSWER", " **NO_ANSWER**.", "no_answer", ""])
def test_a_refusal_shows_nothing(written):
    reply = filtered(written)
    assert (reply.text, reply.declined) == ("", True)


@given(st.lists(st.sampled_from(["a", " ", "[1]", "[7]", "[2, 8]", "[", "]", "\n"])))
def test_how_a_reply_is_cut_into_pieces_makes_no_difference(parts):
    text = "".join(parts)
    assert filtered(text).text == filtered([text]).text
    assert set(cited_numbers(filtered(text).text)) <= {1, 2, 3}
