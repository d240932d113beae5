import csv
from datetime import datetime, timedelta
from io import BytesIO

import pytest
import xlsxwriter
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table

from core.errors import InvalidInput, TooLarge
from core.text.outline import outline
from indexers.chunking.splitting import split
from indexers.facts.grids import grids
from indexers.facts.totals import without_totals
from indexers.parsers.cells import shown
from tests.files import read, sample, saved, text_of, workbook

ROWS = "Part: Bolt, hex; Price: 1234.50; Bin: 007\n\nPart: Nut; Price: 0.25; Bin: 12"


@pytest.mark.parametrize(
    ("text", "above"),
    [
        ('Part,Price,Bin\n"Bolt, hex",1234.50,007\nNut,0.25,12', ""),
        ('Part, Price, Bin\r\n"Bolt, hex", "1234,50", 007\r\nNut, "0,25", 12\r\n', ""),
        ("Part;Price;Bin\nBolt, hex;1.234,50;007\n;;\n\nNut;0,25;12", ""),
        ("\tPart\tPrice\tBin\t\n\tBolt, hex\t1234.50\t007\t\n\tNut\t0.25\t12\t", ""),
        ("sep=|\nPart|Price|Bin\nBolt, hex|1234.50|007\nPart|Price|Bin\nNut|0.25|12", ""),
        ("Stock, May\n\nPart;Price;Bin\nBolt, hex;1234,50;007\nNut;0,25;12", "Stock, May\n\n"),
        ("By;Mara;\nPart;Price;Bin\nBolt, hex;1234,50;007\nNut;0,25;12", "By Mara\n\n"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_as_people_save_it_reads_like_a_clean_one(text, above, encoding):
    assert text_of("a.CSV", text.encode(encoding)) == above + ROWS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Town;People\nOslo;1,234", "Town: Oslo; People: 1,234"),
        ('Who,Rooms\nBo,"1,2"', "Who: Bo; Rooms: 1,2"),
        ('Size,Sum\n"38,40","1,200"', "Size: 38,40; Sum: 1,200"),
        ("# made by tool, v2\nWho,Town\nBo,Oslo", "made by tool, v2\n\nWho: Bo; Town: Oslo"),
        ("Name\nSmith, Jo\nLee, Al", "Name: Smith, Jo\n\nName: Lee, Al"),
        ("Who,N,N\nBo,A,B\nAl,1,2", "Who: Bo; N: A; N: B\n\nWho: Al; N: 1; N: 2"),
        ("Who\tAge\n1\tBo\t30", "1; Who: Bo; Age: 30"),
        ("Land,2019,2021\nUK,1950,1999", "Land: UK; 2019: 1950; 2021: 1999"),
        ("Bolt,12.5\nNut,3.5", "Bolt; 12.5\n\nNut; 3.5"),
        ("Town,2023,2024\nOslo,5,6", "Town: Oslo; 2023: 5; 2024: 6"),
        ("Name\nSmith, Jo\nBo\nAl", "Name: Smith, Jo\n\nName: Bo\n\nName: Al"),
        ("Who,Town\nBo,Oslo,extra\nAl,Rome", "Who: Bo; Town: Oslo; extra\n\nWho: Al; Town: Rome"),
        ('Part\tSize\n"Big" pipe\t5"', 'Part: "Big" pipe; Size: 5"'),
        (
            "Who,Age\nBo,5\n\nPets\nKind,Legs\nCat,4",
            "Who: Bo; Age: 5\n\nPets\n\nKind: Cat; Legs: 4",
        ),
        (
            "Who,Age\nBo,5\n\nAl,unknown\nJo,4",
            "Who: Bo; Age: 5\n\nWho: Al; Age: unknown\n\nWho: Jo; Age: 4",
        ),
    ],
)
def test_no_value_is_changed_or_put_under_a_wrong_name(text, expected):
    assert text_of("a.csv", text) == expected


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Firm,Fenwick\nTown,Kendal\nStaff,42\nAuditor,Lowe",
            "Firm: Fenwick|Town: Kendal|Staff: 42|Auditor: Lowe",
        ),
        (
            "In,Sum,,Out,Sum\nRaffle,640,,Band,450\nCakes,310",
            "In: Raffle; Sum: 640|In: Cakes; Sum: 310|Out: Band; Sum: 450",
        ),
        ("Item,,2024,2025\nBolt,,5,6", "Item: Bolt; 2024: 5; 2025: 6"),
        (
            "Dish,Price\nLunch\nSoup,5\nDinner\nStew,12",
            "Dish: Soup; Price: 5; Section: Lunch|Dish: Stew; Price: 12; Section: Dinner",
        ),
        (
            "Shop,2026\n,May,,June\n,Plan,Real,Plan,Real\nYork,1,2,3,4\nHull,5",
            "Shop: York; 2026 May Plan: 1; 2026 May Real: 2; 2026 June Plan: 3; 2026 June Real: 4"
            "|Shop: Hull; 2026 May Plan: 5",
        ),
    ],
    ids=["labels", "side by side", "spacer", "sections", "three header rows"],
)
def test_a_sheet_is_read_as_it_is_laid_out(name, text, expected):
    rows = [[cell or None for cell in line.split(",")] for line in text.split("\n")]
    found = text_of(name, text if name == "a.csv" else saved(workbook(A=rows)))
    assert found.removeprefix("# A\n\n").split("\n\n") == expected.split("|")


@pytest.mark.parametrize("name", ["sales.xlsx", "sales.ods"])
def test_bold_type_merges_links_and_comments_count_in_either_format(name):
    document, oslo = sample(name), "[Oslo](https://example.org/oslo)"
    assert document.text.split("\n\n")[2:11] == [
        f"Site: {oslo}; Share: 7%; Cost: $1234.50; Due: 2026-05-01; Ship: 10",
        "Site: Rome; Share: 12.5%; Cost: $-3.00; Ship: (as above)",
        *(
            "Team: Yard; Lead: Bo",
            "Team: Dock; Lead: Al",
            f"Comment on B4 ({oslo}, 7%): Provisional",
        ),
        *(
            "# T",
            "Name: Fenwick; Town: Kendal; Staff: 42",
            "Name: Marsh; Town: Truro; Staff: 7",
            "# F",
        ),
    ]
    sites = next(grids(document.text, outline(document.text))).rows
    assert [(row.cells["Site"], row.cells["Ship"]) for row in sites] == [
        ("Oslo", "10"),
        ("Rome", ""),
    ]
    assert len(document.warnings) == 2


def test_a_gap_that_may_start_another_table_of_words_is_named():
    assert (
        "another table" in read("a.csv", "Team,Lead\nYard,Bo\n\nFirm,Town\nQuill,Truro").warnings[0]
    )
    assert not read("a.csv", "Team,Size\nYard,4\n\nDock,5\nShop,6").warnings


def test_section_rows_totals_and_tax_are_no_records():
    rows = ["Item|Count|Price|Sum", "-|-|-|-", "**Parts**|||", "Bolt|2|3|6", "Nut|5|1|5"]
    text = "\n".join(f"| {row} |" for row in (*rows, "||Subtotal|11", "||VAT|2", "||Total|13"))
    (grid,) = grids(text, outline(text))
    filled = [row._replace(cells={k: v for k, v in row.cells.items() if v}) for row in grid.rows]
    kept = [(row.cells["Item"], row.cells["Section"]) for row in without_totals(filled, ".")]
    assert kept == [("Bolt", "Parts"), ("Nut", "Parts")]


def test_each_row_stays_whole_in_a_passage(encoder):
    rows = "".join(f"Part {n},It fits. It is number {n} of many.\n" for n in range(100))
    (document,) = read("a.csv", f"Name,Note\n{rows}").documents
    pieces = split(document, outline(document.text), encoder)
    found = [row for piece in pieces for row in piece.text.split("\n\n")]
    assert len(pieces) > 1 and found == document.text.split("\n\n")


def test_a_short_file_leaves_longer_cells_readable_elsewhere():
    read("a.csv", "a,b\n1,2\n")
    assert next(csv.reader(["x" * 100])) == ["x" * 100]


def test_a_broken_quote_is_named_by_its_line():
    with pytest.raises(InvalidInput, match=r"a\.csv has a broken quote.*line 3"):
        read("a.csv", 'a,b\n1,2\n"3,4\n5,6')


def test_every_sheet_is_read_with_its_values_as_shown():
    book = workbook(
        Empty=[],
        Stock=[["Stock"], [], ["Site", "Share", "Code", "Cost", "Due"]],
        Sums=[["Who", "Total"], ["Bo", "=1+1"]],
    )
    sheet = book["Stock"]
    sheet.append(["Oslo", 0.07, 42, 0.1 + 0.2, datetime(2026, 5, 1)])
    sheet.append([None, 1])
    for cell, style in {"B4": "0%", "C4": "0000", "D4": "[$€-407]0.00"}.items():
        sheet[cell].number_format = style
    for cells in ("A1:E1", "A4:A5"):
        sheet.merge_cells(cells)
    reading = read("a.xlsx", saved(book))
    assert reading.documents[0].text.split("\n\n") == [
        *("# Stock", "Stock", "Site: Oslo; Share: 7%; Code: 0042; Cost: €0.30; Due: 2026-05-01"),
        *("Site: Oslo; Share: 1", "# Sums", "Who: Bo"),
    ]
    assert "Sums!B2 have no saved value" in reading.warnings[0]


@pytest.mark.parametrize(
    ("value", "style", "expected"),
    [
        (12, '"R$" #,##0.00', "R$ 12.00"),
        (-3.5, '0.0 "kg";[Red]-0.0', "-3.5 kg"),
        (12, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$12.00"),
        (1234567, "000-00-0000", "001-23-4567"),
        (5, "0.0_%", "5.0"),
        (1.2345, "0.00", "1.2345"),
        (7, "0.##", "7"),
        (1500, "0.00E+00", "1500"),
        (1e-20, "0.000000", "1e-20"),
        (2_500_000, '0.0,,"M"', "2500000"),
        (timedelta(hours=37.5), "[h]:mm", "37:30:00"),
    ],
)
def test_a_number_keeps_its_unit(value, style, expected):
    assert shown(value, style) == expected


def test_the_zero_that_a_program_saves_for_every_formula_is_no_value():
    with xlsxwriter.Workbook(data := BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["Total", 4, "=A2*2"])
    reading = read("a.xlsx", data.getvalue())
    assert reading.documents[0].text.endswith("Total: 4") and "A3" in reading.warnings[0]


def test_a_header_of_two_rows_names_each_column_by_both():
    book = workbook(A=[["Town", "Sales"], [None, "May", "June"], ["Oslo", 5, 6]])
    for cells in ("A1:A2", "B1:C1"):
        book["A"].merge_cells(cells)
    assert text_of("a.xlsx", saved(book)).endswith("Town: Oslo; Sales May: 5; Sales June: 6")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_too_many_rows_are_refused(name):
    data = "a\n" * 4 if name == "a.csv" else saved(workbook(A=[["a"]] * 2, B=[["a"]] * 2))
    assert read(name, data, max_rows=4)
    with pytest.raises(TooLarge, match=r"more than 3 rows.*files\.max_rows"):
        read(name, data, max_rows=3)


def test_a_workbook_that_says_nothing_of_calculation_is_read():
    book = workbook(A=[["Text"]])
    book.calculation = None
    assert text_of("a.xlsx", saved(book)) == "# A\n\nText"


def test_hidden_sheets_are_left_out_and_named():
    book = workbook(Open=[["Shown"]], Pay=[["Secret"]], Keys=[["Secret"]])
    book["Pay"].sheet_state, book["Keys"].sheet_state = "hidden", "veryHidden"
    reading = read("a.xlsx", saved(book))
    assert reading.documents[0].text == "# Open\n\nShown"
    assert reading.warnings == ["a.xlsx: its hidden sheets aren't read ('Pay', 'Keys')."]


def staff():
    book = workbook(S=[["Who", "Pay", "Tax", "Age"], ["Al", 7, 1, 30], ["Bo", 8, 2, 40]])
    book["S"].row_dimensions[2].hidden = True
    return book, book["S"]


def test_hidden_rows_and_columns_are_left_out_and_named():
    book, sheet = staff()
    sheet.column_dimensions["B"].hidden = True
    sheet.column_dimensions["B"].min, sheet.column_dimensions["B"].max = 2, 3
    sheet.column_dimensions["Z"].hidden = True
    reading = read("a.xlsx", saved(book))
    assert reading.documents[0].text == "# S\n\nWho: Bo; Age: 40"
    assert reading.warnings == ["a.xlsx: hidden cells aren't read (row 2 and column B, C of 'S')."]


@pytest.mark.parametrize("by", ["filter", "table", "group"])
def test_rows_that_are_only_filtered_or_folded_away_are_read(by):
    book, sheet = staff()
    chosen = AutoFilter("A1:D3")
    chosen.add_filter_column(0, ["Bo"])
    if by == "filter":
        sheet.auto_filter = chosen
    elif by == "table":
        sheet.add_table(Table(displayName="Staff", ref="A1:D3", autoFilter=chosen))
    else:
        sheet.row_dimensions[2].outlineLevel = 1
    reading = read("a.xlsx", saved(book))
    assert "Who: Al" in reading.documents[0].text
    assert ("is filtered" in "".join(reading.warnings)) == (by != "group")
