"""CSV and TSV."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice, takewhile, zip_longest

from indexers.contracts import Content, File
from indexers.parsers import markup
from indexers.parsers.rows import paragraphs
from indexers.parsers.sheet_tables import ONE_TABLE, may_hide_a_table

_DELIMITERS = "\t;,|"  # on a tie, the one that is least likely to be part of the text
_NAMED_DELIMITER = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's hint
_ROWS_SAMPLED = 200
_COMMA_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([. \xa0\u202f]\d{3})+)(,\d+)?( ?[%€])?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}\D*")


def read(file: File) -> Content:
    text = file.text()
    if re.match(r"\s*<(!doctype|html|table)", text, re.IGNORECASE):
        raise file.refusal(f"is HTML, not a {file.suffix} file. Correct its name.")
    named = _NAMED_DELIMITER.match(text)
    text = "\n" + text[named.end() :] if named else text
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))  # the whole process shares it
    delimiter = named[1] if named else max(_DELIMITERS, key=lambda each: _regularity(text, each))
    rows = _rows(file, text, delimiter)
    _tidy(rows, delimiter)
    warnings = _read_decimal_commas(rows, delimiter) + [ONE_TABLE] * may_hide_a_table(rows)
    return Content(markup.blocks(paragraphs(rows)), file.stem, warnings=warnings)


def _regularity(text: str, delimiter: str) -> int:
    """How many rows it cuts into the same number of cells."""
    widths = Counter[int]()
    with suppress(csv.Error):
        rows = csv.reader(io.StringIO(text[:1_000_000]), delimiter=delimiter, skipinitialspace=True)
        widths.update(len(row) for row in islice(filter(any, rows), _ROWS_SAMPLED))
    if delimiter == "," and widths[1] and not re.search(r",\S", text[:1_000_000]):
        return -1  # one column of text, such as "Smith, Jo"
    most = max((count for width, count in widths.items() if width > 1), default=0)
    return most if 2 * most >= widths[1] else -1


def _rows(file: File, text: str, delimiter: str) -> list[list[str]]:
    try:
        return _parsed(file, text, delimiter, is_quoted=True)
    except csv.Error as error:
        if delimiter == "\t":  # many programs write TSV with no quoting at all
            return _parsed(file, text, delimiter, is_quoted=False)
        raise file.refusal(f"has a broken quote, or is truncated: {error}.") from error


def _parsed(file: File, text: str, delimiter: str, is_quoted: bool) -> list[list[str]]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    rows: list[list[str]] = []
    line, filled = 1, 0
    try:
        for row in reader:
            line, filled = reader.line_num + 1, filled + any(row)
            file.limits.check("max_rows", filled, "rows", file.name)
            if any(row) or (rows and any(rows[-1])):
                rows.append(row)
    except csv.Error as error:
        raise csv.Error(f"see the row on line {line}") from error
    return rows


def _may_be_list_or_thousands(cell: str) -> bool:
    """Such as "38,40" and "1,200", in a file whose separator suggests decimal points."""
    before, _, after = cell.partition(",")
    return bool(_MAYBE_THOUSANDS.fullmatch(cell)) or (
        len(before) == len(after) and after[:1] != "0"
    )


def _tidy(rows: list[list[str]], delimiter: str) -> None:
    for row in takewhile(lambda row: row and re.match(r"# \S+ ", row[0]), rows):  # comments
        row[:] = [f"{delimiter} ".join(row).removeprefix("# ")]
    header, *data = rows or [[]]
    # R leaves the column of row numbers out of the header.
    if data and all(len(r) == len(header) + 1 and r[0] == str(n) for n, r in enumerate(data, 1)):
        header.insert(0, "")


def _read_decimal_commas(rows: list[list[str]], delimiter: str) -> list[str]:
    """Rewrites them as points, in columns of numbers, if any of the file's can be nothing else."""
    columns = {}
    grouped: dict[int, list[str]] = {}
    for place, column in enumerate(zip_longest(*rows, fillvalue="")):
        figures = [cell.strip() for cell in column if re.fullmatch(r"[-+\d\s.,%€]+", cell)]
        commas = [cell for cell in figures if "," in cell]
        is_plain = delimiter != "," or not all(map(_may_be_list_or_thousands, commas))
        if commas and is_plain and all(map(_COMMA_NUMBER.fullmatch, set(figures) - {"-", ""})):
            columns[place] = commas
        elif any("." in cell for cell in figures) and all(map(_COMMA_NUMBER.fullmatch, figures)):
            grouped[place] = []  # in a file with decimal commas, 1.200 is twelve hundred
    if all(_MAYBE_THOUSANDS.fullmatch(cell) for commas in columns.values() for cell in commas):
        return []
    columns = dict(sorted((columns | grouped).items()))
    for row in rows:
        for place in (place for place in columns if place < len(row)):
            if _COMMA_NUMBER.fullmatch(cell := row[place].strip()):
                row[place] = re.sub(r"[. \xa0\u202f](?=\d)", "", cell).replace(",", ".")
    return [
        f"commas in column {markup.number_list([n + 1 for n in columns])} were read as decimal."
    ]
