import re

from hypothesis import given, settings
from hypothesis import strategies as st

from core.records.documents import Document
from core.text.outline import outline
from indexers.chunking.splitting import split

LINES = st.sampled_from(
    [
        *("# One", "## Two", "####", "Title", "===", "---", "", "", "```", "> quoted", "- item"),
        *("| a | b |", "|---|---|", "| 1 | 2 |", "    indented", "<div>", "😀 é", "x" * 3000),
        *("A sentence of plain words. " * 30, "没有标点的长句" * 60, "word " * 400, "\u2028\x0c"),
    ]
)


def pieces_of(text, encoder, title=""):
    return split(Document(title=title, text=text), outline(text), encoder)


@settings(max_examples=120)
@given(st.lists(LINES, min_size=1, max_size=12), st.sampled_from(["\n", "\r\n", "\r"]))
def test_passages_are_exact_fit_the_window_and_lose_no_word(encoder, lines, line_end):
    text = line_end.join([*lines, "end"])
    pieces = pieces_of(text, encoder, title="T " * 200)
    position, outside = 0, ""
    for piece in pieces:
        assert piece.start >= position
        assert text[piece.start : piece.start + len(piece.text)] == piece.text != ""
        assert encoder.count_tokens(piece.encoder_input) <= encoder.window
        outside += text[position : piece.start] + " "
        position = piece.start + len(piece.text)
    headings = " ".join(heading for piece in pieces for heading in piece.headings)
    assert set(re.findall(r"\w+", outside + text[position:])) <= set(re.findall(r"\w+", headings))


def test_a_passage_keeps_the_headings_above_it(encoder):
    text = "# A\n\nintro\n\n## B\n\n### C\n\ndeep\n\n## D\n\n```\n# not a heading\n```\n"
    pieces = pieces_of(text, encoder)
    assert [piece.headings for piece in pieces] == [("A",), ("A", "B", "C"), ("A", "D")]


def test_a_divider_in_a_mail_makes_no_heading(encoder):
    (piece,) = pieces_of("Thanks, see you then.\n-----\nFrom: Mara", encoder)
    assert piece.headings == ()


def test_every_part_of_a_long_table_knows_its_header(encoder):
    rows = "".join(f"| OPS-{n} | Person {n} |\n" for n in range(120))
    pieces = pieces_of(f"| Ticket | Owner |\n|---|---|\n{rows}", encoder)
    assert len(pieces) > 2
    assert all("| Ticket | Owner |" in piece.encoder_input for piece in pieces)
    assert all(piece.text.startswith("|") and piece.text.endswith("|") for piece in pieces)
