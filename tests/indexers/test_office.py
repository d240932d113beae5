import zipfile
from io import BytesIO

import docx
import pptx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from core.errors import InvalidInput
from tests.files import pdf, read, sample, saved, text_of, word, workbook, zipped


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
        "1. Apply\n\n2. Wait\n\n| Team | Lead |\n| --- | --- |\n| Yard | A\\|B |\n| Yard | Bo |"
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


@pytest.mark.parametrize("name", ["contract.docx", "contract.odt", "contract.pdf"])
def test_a_contract_reads_alike_however_it_was_saved(name):
    text = " ".join(sample(name).text.split())
    assert "Ref CC-77" in text and "## 1. Services 1.1 The contractor" in text
    assert "2.2 Late invoices" in text and "Fee is ~~80~~ 65 per m^2" in text
    assert "| Oslo | Bolt | 12 | | Oslo | Nut | (as above) |" in text and "secret" not in text


@pytest.mark.parametrize("name", ["contract.docx", "contract.odt"])
def test_a_header_does_not_displace_the_title(name):
    assert sample(name).title == "Cleaning contract"


def test_tick_boxes_and_a_table_within_a_table_keep_their_meaning():
    assert "[ ] Sandwich platter\n\n[x] Vegan lunch boxes" in sample("catering-order.docx").text
    assert "| Truro | 12 days | Black, 14.00; Cyan, 19.00 |" in sample("suppliers.docx").text


def test_lists_count_on_restart_and_take_their_styles_as_in_word():
    document = docx.Document()
    numbering = document.part.numbering_part.element
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for n, (style, text) in enumerate({"upperRoman": "Part %1", "lowerLetter": "(%2)"}.items())
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    for xml in (
        f'<w:abstractNum {{}} w:abstractNumId="90">{levels}</w:abstractNum>',
        '<w:num {} w:numId="91"><w:abstractNumId w:val="90"/></w:num>',
        f'<w:num {{}} w:numId="92"><w:abstractNumId w:val="90"/>{restart}</w:num>',
    ):
        numbering.append(parse_xml(xml.format(nsdecls("w"))))
    for list_id, depth in ((91, 0), (91, 1), (91, 1), (91, 0), (91, 1), (92, 0), (92, 0)):
        place = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        place.get_or_add_ilvl().val, place.get_or_add_numId().val = depth, list_id
    labels = text_of("a.docx", saved(document)).replace(" x", "").split("\n\n")
    assert labels == ["Part I", "(a)", "(b)", "Part II", "(a)", "Part IX", "Part X"]


def test_an_equation_is_spelled_out_and_a_footers_link_is_kept():
    document = docx.Document()
    run = "<m:r><m:t>{}</m:t></m:r>".format
    power = f"<m:sSup><m:e>{run('r')}</m:e><m:sup>{run(2)}</m:sup></m:sSup>"
    fraction = f"<m:f><m:num>{run('a+b')}</m:num><m:den>{power}</m:den></m:f>"
    equation = parse_xml(f"<m:oMath {nsdecls('m')}>{fraction}</m:oMath>")
    document.add_paragraph("So ")._p.append(equation)
    footer = document.sections[0].footer
    address = footer.part.relate_to("https://example.org/", RELATIONSHIP_TYPE.HYPERLINK, True)
    link = (
        f'<w:hyperlink {nsdecls("w", "r")} r:id="{address}"><w:r><w:t>Us</w:t></w:r></w:hyperlink>'
    )
    footer.paragraphs[0]._p.append(parse_xml(link))
    assert text_of("a.docx", saved(document)) == "So (a+b)/(r^2)\n\n[Us](https://example.org/)"


def test_an_entity_never_brings_in_another_file(tmp_path):
    (tmp_path / "secret").write_text("secret")
    entity = f'<!DOCTYPE d [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    content = f"{entity}<d><body><text><p>Open &x;</p></text></body></d>"
    assert "secret" not in text_of("a.odt", zipped({"content.xml": content}))


def book(**more):
    chapters = '<item id="a" href="a%201.xhtml"/><item id="b" href="b.xhtml"/>'
    spine = '<itemref idref="b"/><itemref idref="a"/>'
    parts = {
        "META-INF/container.xml": '<c><rootfile full-path="x/p.opf"/></c>',
        "x/p.opf": f"<p><title>Bees</title>{chapters}{spine}</p>",
        "x/a 1.xhtml": "<p>Second <i class=old>80</i>",
        "x/b.xhtml": "<p>First",
        "x/s.css": ".old { text-decoration: line-through }",
    }
    return zipped(parts | {f"META-INF/{name}.xml": xml for name, xml in more.items()})


def test_a_books_chapters_follow_its_spine():
    (found,) = read("a.epub", book()).documents
    assert (found.title, found.text) == ("Bees", "First\n\nSecond ~~80~~")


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
        ("a.epub", book(encryption='<e><CipherReference URI="x/b.xhtml"/></e>'), "is protected"),
        ("a.odt", book(), "is a .epub file"),
        ("a.msg", b"From: a@example.org", "isn't an Outlook message"),
        ("a.png", b"<html>", "isn't an image"),
    ],
    ids=range(11),
)
def test_a_bad_or_mislabelled_file_is_refused_with_the_cause(name, data, cause):
    with pytest.raises(InvalidInput, match=f"{name} {cause}"):
        read(name, data, max_unpacked_bytes=2_000_000)
