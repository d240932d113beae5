from io import BytesIO

import pytest
from reportlab.pdfgen.canvas import Canvas

from core.errors import InvalidInput
from tests.files import SCAN, pdf, read, text_of


def pages_of(data):
    return [page.strip() for page in text_of("a.pdf", data).split("\f")[:-1]]


def test_a_source_names_its_page_and_running_lines_are_no_entities(open_app, ask):
    facts = ["The kiln is fired on Mondays."], [], ["Ingrid Solheim keeps the spare key."]
    app = open_app(read("a.pdf", pdf(*facts, header="Harbour Trust Confidential")).documents)
    source = ask(app, "Who keeps the spare key?", synthesize=False).sources[0]
    assert (source.page, source.text) == (3, "Ingrid Solheim keeps the spare key.")
    catalog = app.stores.catalog
    names = ["ingrid solheim", "harbour trust confidential"]
    assert [*catalog.entity_counts(catalog.collection("default"), names)] == names[:1]


@pytest.mark.parametrize("opening", ["Invoice 100{}", "#Unit {}", "Unit {} has passed."])
def test_pages_that_open_alike_keep_their_openings(opening):
    pages = [[opening.format(n), f"Signed off by inspector {'abcdef'[n]}."] for n in range(1, 6)]
    found = pages_of(pdf(*pages, header="Register"))
    assert [page.strip("# ").split("\n")[0] for page in found] == [p[0].strip("#") for p in pages]


def test_large_type_is_a_heading_and_wrapped_lines_are_joined_even_over_a_page():
    first = ["#Kilns", "", "The long kiln is fired on Mondays by the con-", "tractor. It cools for"]
    assert pages_of(pdf(first, ["three days. Nobody opens it."])) == [
        "# Kilns\n\nThe long kiln is fired on Mondays by the contractor. It cools for three days.",
        "Nobody opens it.",
    ]


@pytest.mark.parametrize("header", [None, "Case 12"])
def test_scanned_pages_are_reported_by_number_and_blank_ones_are_not(header):
    reading = read("a.pdf", pdf(["Text."], SCAN, SCAN, [], SCAN, header=header))
    assert "a.pdf: pages 2–3, 5 can't be read" in reading.warnings[0]
    assert reading.documents[0].metadata == {"unread_pages": [2, 3, 5]}


def test_what_was_typed_into_a_form_is_read():
    canvas = Canvas(data := BytesIO())
    canvas.drawString(72, 700, "Applicant:")
    canvas.acroForm.textfield(name="who", value="Mara Okafor", x=150, y=695, height=15)
    canvas.drawString(95, 685, "Insured")
    canvas.acroForm.checkbox(checked=True, x=72, y=680, size=12)
    canvas.save()
    assert pages_of(data.getvalue()) == ["Applicant: Mara Okafor\n[x] Insured"]


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_repeated_table_header_and_numbers_in_the_margin_stay(degrees):
    canvas = Canvas(data := BytesIO(), pagesize=(800, 800))
    for total in (450, 975, 120):
        canvas.transform(*((0, 1, -1, 0, 800, 0) if degrees else (1, 0, 0, 1, 0, 0)))
        for y, text in {770: "Ledger", 720: "Item Cost", 705: f"Sum {total}", 90: total}.items():
            canvas.drawString(72, y, str(text))
        canvas.rotate(45)
        canvas.drawString(500, 0, "DRAFT")
        canvas.showPage()
    canvas.save()
    assert pages_of(data.getvalue())[1] == "Item Cost\nSum 975\n\n975"


def test_a_power_and_a_real_hyphen_survive():
    lines = Canvas(data := BytesIO()).beginText(72, 700)
    lines.textOut("It holds 10")
    for rise, text in ((5, "6"), (0, " parts, of type AB-")):
        lines.setRise(rise)
        lines.textOut(text)
    lines._canvas.drawText(lines)
    lines._canvas.drawString(72, 686, "1234.")
    lines._canvas.save()
    assert pages_of(data.getvalue()) == ["It holds 10^6 parts, of type AB-1234."]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(SCAN), "has no readable text on page 1"),
        (pdf(["Text."], encrypt="secret"), "is encrypted"),
        (pdf(["Text."])[:-200], "is truncated"),
        (b"<html>Not found</html>", "isn't a PDF"),
        (pdf(["a"], ["b"], ["c"]), "has more than 2 pages"),
    ],
    ids=range(5),
)
def test_a_bad_pdf_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=f"a.pdf {cause}"):
        read("a.pdf", data, max_pages=2)
