"""Small files of each format, made by libraries that the parsers don't use where there is one."""

from io import BytesIO

import docx
import openpyxl
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from indexers.contracts import File, FileLimits
from indexers.parsers import formats

SCAN = object()


def read(name, data, encoding=None, **limits):
    data = data.encode() if isinstance(data, str) else data
    return formats.read(File(name, name, data, encoding, FileLimits(**limits)))


def text_of(name, data, **options):
    return read(name, data, **options).documents[0].text


def saved(document):
    document.save(data := BytesIO())
    return data.getvalue()


def pdf(*pages, header=None, **options):
    """A page is its lines, of which one that starts with `#` is set large, or `SCAN`."""
    canvas = Canvas(data := BytesIO(), pagesize=(595, 842), **options)
    for number, lines in enumerate(pages, start=1):
        if lines is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 595, 842)
        if header:
            canvas.setFont("Helvetica", 9)
            canvas.drawString(72, 810, header)
            canvas.drawString(72, 30, f"Page {number} of {len(pages)}")
        for place, line in enumerate(() if lines is SCAN else lines):
            canvas.setFont("Helvetica", 16 if line.startswith("#") else 11)
            canvas.drawString(72, 770 - 15 * place, line.removeprefix("#"))
        canvas.showPage()
    canvas.save()
    return data.getvalue()


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book
