"""However words and cells are placed, none is lost."""

import random
import re
from itertools import count

import pytest

from indexers.contracts import File
from indexers.parsers import sheets
from indexers.parsers.pages.layout import draft_of, page_texts
from indexers.parsers.pages.records import Box, Page, Span
from indexers.parsers.webpage import from_html

ROUNDS = 150


@pytest.fixture
def chance():
    return random.Random(0)


def texts(chance):
    """Each holds a number that no other does."""
    forms = "{}", "{}", "Word{}", "word{}", "Label{}:", "Some more words of text {}"
    return (chance.choice(forms).format(number) for number in count(10_000))


def numbers(text):
    return set(re.findall(r"\d{5}", text))


def random_page(chance, source):
    words, step, is_ordered = [], chance.choice((12, 20)), chance.random() < 0.7
    for y in sorted(chance.sample(range(150, 700, step), chance.randrange(12))):
        for x in sorted(chance.sample(range(50, 550, 100), chance.randrange(1, 5))):
            text, kind = next(source), chance.choices(("text", "field", "tick"), (30, 1, 1))[0]
            place = (
                x,
                x + 5 * len(text),
                y + chance.choice((0, 0, 0, 6)),
                chance.choice((10, 10, 14)),
            )
            order = len(words) if is_ordered else -1
            words.append(Span(text, *place, order, chance.random() < 0.2, kind))
    xs, ys = range(45, 646, 100), range(135, 736, 60)
    level = [Box(*sorted(chance.sample(xs, 2)), y, y) for y in ys] + [
        Box(45, 645, y, y) for y in ys
    ]
    upright = [Box(x, x, *sorted(chance.sample(ys, 2))) for x in xs] + [
        Box(x, x, 135, 735) for x in xs
    ]
    return Page(words, 700, 900, chance.sample(level + upright, chance.choice((0, 15, 30))))


def test_every_word_of_a_page_is_in_its_text(chance):
    for _ in range(ROUNDS):
        source = texts(chance)
        pages = [random_page(chance, source) for _ in range(2)]
        written = " ".join(word.text for page in pages for word in page.words)
        assert numbers(" ".join(page_texts([*map(draft_of, pages)]))) == numbers(written)


def test_every_cell_of_a_web_pages_table_is_in_its_text(chance):
    spans = "", "", "", "", "colspan=2", "rowspan=2", "colspan=3 rowspan=3"
    for _ in range(ROUNDS):
        source, html = texts(chance), "<table>"
        for _ in range(chance.randrange(6)):
            html += "<tr>"
            for _ in range(chance.randrange(5)):
                html += f"<{chance.choice(('td', 'td', 'th'))} {chance.choice(spans)}>"
                html += next(source) * (chance.random() < 0.8)
        assert numbers(from_html(html).text) == numbers(html)


def test_every_figure_of_a_sheet_is_in_its_text(chance):
    for _ in range(ROUNDS):
        source, rows = texts(chance), []
        for _ in range(chance.randrange(10)):
            filled = chance.choice((0, 0.3, 0.7, 1))
            rows.append(
                [next(source) * (chance.random() < filled) for _ in range(chance.randrange(7))]
            )
        bold = {(r, c) for r, row in enumerate(rows) for c, x in enumerate(row) if x and r % 3 == 0}
        figures = " ".join(cell for row in rows[1:] for cell in row if cell.isdigit())
        sheet = sheets.Sheet("A", rows, bold=bold if chance.random() < 0.5 else set())
        assert numbers(sheets.content(File("a", "a", b""), [sheet], []).text) >= numbers(figures)
