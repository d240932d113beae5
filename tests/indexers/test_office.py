import zipfile
from io import BytesIO

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from core.errors import InvalidInput
from tests.files import pdf, read, saved, text_of, word, workbook


def test_a_word_file_keeps_its_headings_lists_tables_and_comments_in_order():
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Leave", 2)
    document.add_comment(document.add_paragraph("# of days is 28").runs, "Ask Mara.")
    for item in ("Apply", "Wait"):
        document.add_paragraph(item, "List Number")
    table = document.add_table(3, 2)
    for place, text in {(0, 0): "Team", (0, 1): "Lead", (1, 1): "A|B", (2, 1): "Bo"}.items():
        table.cell(*place).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Yard"
    (found,) = read("a.DOCX", saved(document)).documents
    assert found.title == "Handbook" and found.text.endswith("Ask Mara.")
    assert found.text.startswith("# Handbook\n\n## Leave\n\n```\n# of days is 28")
    assert (
        "1. Apply\n2. Wait\n\n| Team | Lead |\n| --- | --- |\n| Yard | A\\|B |\n| Yard | Bo |"
    ) in found.text


def test_tracked_changes_content_controls_and_fields_read_as_word_shows_them():
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is ")._p
    for xml in (
        "<w:del {}><w:r><w:delText>10</w:delText></w:r></w:del>",
        "<w:ins {}><w:r><w:t>12</w:t></w:r></w:ins>",
        "<w:sdt {}><w:sdtContent><w:r><w:t> euros</w:t></w:r></w:sdtContent></w:sdt>",
        '<w:fldSimple {} w:instr="REF when"><w:r><w:t> a day</w:t></w:r></w:fldSimple>',
    ):
        paragraph.append(parse_xml(xml.format(nsdecls("w"))))
    assert text_of("a.docx", saved(document)) == "The fee is 12 euros a day"


def test_a_slide_is_a_page_with_its_groups_tables_charts_and_notes():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 6))
    first.shapes.title.text, first.placeholders[1].text = "Plan", "Hire\nTrain"
    first.notes_slide.notes_text_frame.text = "Mention Oslo."
    second.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
    table = second.shapes.add_table(1, 2, 0, 0, 99, 99).table
    table.cell(0, 0).text, table.cell(0, 1).text = "Cost", "12"
    chart = CategoryChartData()
    chart.categories = ["May"]
    chart.add_series("Sales", [7])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, chart)
    one, two, _ = text_of("a.pptx", saved(deck)).split("\f")
    assert one.strip() == "# Plan\n\n- Hire\n- Train\n\nNotes: Mention Oslo."
    assert two.strip().startswith("# Slide 2\n\nIn a group\n\n| Cost | 12 |")
    assert "|  | Sales |\n| --- | --- |\n| May | 7 |" in two


def test_hidden_slides_and_shapes_are_left_out_and_the_others_keep_their_pages():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    first.shapes.title.text, second.shapes.title.text = "Secret", "Plan"
    first.element.set("show", "0")
    second.placeholders[1].text = "Secret"
    second.placeholders[1].element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    reading = read("a.pptx", saved(deck))
    (found,) = reading.documents
    assert (found.title, [*map(str.strip, found.text.split("\f"))]) == ("a", ["", "# Plan", ""])
    assert "hidden slides aren't read (1)" in reading.warnings[0]
    assert "hidden shapes, which aren't read, are on slide 2" in reading.warnings[1]


def test_text_that_word_hides_directly_or_by_a_style_is_left_out():
    document = docx.Document()
    for name, kind in {"Aside": WD_STYLE_TYPE.PARAGRAPH, "Key": WD_STYLE_TYPE.CHARACTER}.items():
        document.styles.add_style(name, kind).font.hidden = True
    paragraph = document.add_paragraph("The fee ")
    paragraph.add_run("secret").font.hidden = True
    paragraph.add_run("secret", "Key")
    paragraph.add_run("is 12").font.hidden = False
    document.add_paragraph("secret", "Aside")
    reading = read("a.docx", saved(document))
    assert reading.documents[0].text == "The fee is 12"
    assert reading.warnings == ["a.docx: its hidden text isn't read."]
    assert not read("a.docx", word("<template>")).warnings


def packed(size):
    with zipfile.ZipFile(data := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * size)
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.docx", word("Text")[:3000], "is truncated"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "is an encrypted or pre-2007"),
        ("a.docx", saved(workbook(A=[[1]])), "is a .xlsx file"),
        ("a.pptx", b"Just text", "isn't a .pptx file"),
        ("a.txt", pdf(["Text"]), "is a PDF"),
        ("a.csv", saved(workbook(A=[[1]])), "is a ZIP or Office file"),
        ("a.docx", packed(3_000_000), "has more than 2,000,000 bytes once unpacked"),
    ],
    ids=range(7),
)
def test_a_bad_or_mislabelled_file_is_refused_with_the_cause(name, data, cause):
    with pytest.raises(InvalidInput, match=f"{name} {cause}"):
        read(name, data, max_unpacked_bytes=2_000_000)
