from io import BytesIO

import pytest
from reportlab.pdfgen.canvas import Canvas

from core.errors import InvalidInput
from core.text.outline import outline
from indexers.facts.grids import grids
from tests.files import SAMPLES, SCAN, pdf, read, sample, scanned, text_of


def pages_of(data):
    return [page.strip() for page in text_of("a.pdf", data).split("\f")[:-1]]


def test_a_source_names_its_page_and_a_running_header_stands_once(open_app, ask):
    facts = ["The kiln is fired on Mondays."], [], ["Ingrid Solheim keeps the spare key."]
    (document,) = read("a.pdf", pdf(*facts, header="Invoice QF-208")).documents
    source = ask(open_app([document]), "Who keeps the spare key?", synthesize=False).sources[0]
    assert (source.page, source.text) == (3, "Ingrid Solheim keeps the spare key.")
    assert document.text.count("QF-208") == 1 and "Page" not in document.text


@pytest.mark.parametrize("opening", ["Invoice 100{}", "#Unit {}", "Unit {} has passed."])
def test_pages_that_open_alike_keep_their_openings(opening):
    pages = [[opening.format(n), f"Signed off by inspector {'abcdef'[n]}."] for n in range(1, 6)]
    found = [page.replace("Register\n\n", "") for page in pages_of(pdf(*pages, header="Register"))]
    assert [page.strip("# ").split("\n")[0] for page in found] == [p[0].strip("#") for p in pages]


def test_large_type_is_a_heading_and_wrapped_lines_are_joined_even_over_a_page():
    first = ["#Kilns", "", "The long kiln is fired on Mondays by the con-", "tractor. It cools for"]
    assert pages_of(pdf(first, ["three days. Nobody opens it."])) == [
        "# Kilns\n\nThe long kiln is fired on Mondays by the contractor. It cools for three days.",
        "Nobody opens it.",
    ]


@pytest.mark.parametrize("header", [None, "Case 12"])
def test_scanned_pages_are_reported_by_number_and_blank_ones_are_not(header):
    reading = read(
        "a.pdf", pdf(["Text."], SCAN, SCAN, [], SCAN, header=header), max_scanned_pages=0
    )
    assert "a.pdf: OCR is off, so pages 2–3, 5 can't be read" in reading.warnings[0]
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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("club-statement", "| 14 March | Harbour Trust |  | 230.00 |\n| 22 March | Lintel"),
        ("buildings", "\f\n\n| Building | Floors | Desks | Lockers |\n| --- | --- | --- | --- |"),
        ("bank-statement", "\f\n\n| Date | Details | Paid in | Paid out |\n| --- |"),
        ("bank-statement", "goods and services that wraps over the line |  | 3,996.50 |"),
        ("income", "| **Revenue:** |  |  |\n| Products | $1,200 | $1,100 |\n| Services | (45) |"),
        ("van-hire-form", "Pick-up town: Ludlow\nReturn town: Hexham\nStart date: 4 June"),
        ("application-form", "Surname: Okafor"),
        ("application-form", "Insured?\n[ ] Yes\n[x] No"),
        ("application-form", "[x] Smoker\n[ ] Driver"),
        ("hall-terms", "## Conferences\n\nThe deposit is 350 pounds."),
        ("two-columns", "in earnest.\n\n## Part 2\n\nP2 The harbour board met on the first Monday"),
        ("drivers", "every self-employed driver"),
        ("arabic-notice", "يبدأ التسجيل في الأسبوع الأول خلال شهر مارس."),
        ("mixed-directions", 'המחיר הוא 1,250 שקלים (כולל מע"מ) עבור Windows 11 בלבד.'),
        ("mixed-directions", "The word שלום עולם means hello. ~~Old price 80~~ new see [our"),
        ("mixed-directions", "[our long terms](https://example.org/a_%28b%29)."),
    ],
    ids=range(16),
)
def test_what_stands_together_on_the_page_stands_together_in_the_text(name, expected):
    assert expected in sample(f"{name}.pdf").text


def test_a_table_over_two_pages_gives_one_table_of_facts():
    text = sample("bank-statement.pdf").text
    (grid,) = grids(text, outline(text))
    paid_in = [float(row.cells["Paid in"] or 0) for row in grid.rows]
    assert (len(grid.rows), sum(paid_in)) == (49, 13 * sum(range(3, 30, 3)))


@pytest.mark.parametrize(("name", "turned"), [("a.pdf", 180), ("a.png", 92), ("a.tif", 270)])
def test_a_scan_is_read_whichever_way_up_it_is(name, turned):
    lines = ["The boiler is inspected on 14 October.", "It costs 1,100 pounds."]
    kind = {"a.pdf": "PDF", "a.png": "PNG", "a.tif": "TIFF"}[name]
    (found,) = read(name, scanned(pdf(lines), turned, kind, height=0.15)).documents
    assert (found.text.split(), found.warnings) == (" ".join(lines).split(), [])


def test_a_scan_in_an_unknown_script_is_flagged():
    data = scanned((SAMPLES / "mixed-directions.pdf").read_bytes(), kind="PNG", height=0.3)
    assert "OCR is unsure of page 1" in read("a.png", data).warnings[0]


def test_a_picture_that_is_too_large_or_cut_short_is_refused():
    data = scanned(pdf(["Text."]), kind="PNG")
    with pytest.raises(InvalidInput, match="more than 1,000 pixels"):
        read("a.png", data, max_pixels=1000)
    with pytest.raises(InvalidInput, match="is truncated"):
        read("a.png", data[:-200])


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
        (pdf(SCAN, SCAN), "has more than 1 scanned pages"),
        (pdf(["Text."], encrypt="secret"), "is encrypted"),
        (pdf(["Text."])[:-200], "is truncated"),
        (b"<html>Not found</html>", "isn't a PDF"),
        (pdf(["a"], ["b"], ["c"]), "has more than 2 pages"),
    ],
    ids=range(5),
)
def test_a_bad_pdf_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=f"a.pdf {cause}"):
        read("a.pdf", data, max_pages=2, max_scanned_pages=1)
