"""Small files of each format, made by libraries that the parsers don't use where there is one."""

import struct
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import docx
import openpyxl
import pypdfium2
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from indexers.contracts import File, FileLimits
from indexers.parsers import formats

SCAN = object()
SAMPLES = Path(__file__).with_name("indexers") / "files"


def read(name, data, encoding=None, **limits):
    data = data.encode() if isinstance(data, str) else data
    return formats.read(File(name, name, data, encoding, FileLimits(**limits)))


def text_of(name, data, **options):
    return read(name, data, **options).documents[0].text


def sample(name):
    """A file that a real program saved, or that is too long to make here."""
    return read(name, (SAMPLES / name).read_bytes()).documents[0]


def zipped(parts):
    with ZipFile(data := BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return data.getvalue()


def scanned(data, turned=0, kind="PDF", height=1):
    """The top of a PDF's first page as a picture, in a file of that kind."""
    picture = pypdfium2.PdfDocument(data)[0].render(scale=2, grayscale=True).to_pil()
    picture = picture.crop((0, 0, picture.width, height * picture.height))
    picture.rotate(turned, Image.Resampling.BICUBIC, True, fillcolor=255).save(
        out := BytesIO(), kind
    )
    return out.getvalue()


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


def outlook(properties, *attachments):
    """An MSG file. Each argument maps a property's id to its text or its bytes."""

    def streams(own, header):
        values = {
            (id_, 0x102) if isinstance(v, bytes) else (id_, 0x1F): v
            if isinstance(v, bytes)
            else v.encode("utf-16-le")
            for id_, v in own.items()
        }
        listed = b"".join(
            struct.pack("<HHIQ", kind, id_, 6, len(v)) for (id_, kind), v in values.items()
        )
        named = {f"__substg1.0_{id_:04X}{kind:04X}": v for (id_, kind), v in values.items()}
        return named | {"__properties_version1.0": bytes(header) + listed}

    folders = {f"__attach_version1.0_#{n:08X}": streams(a, 8) for n, a in enumerate(attachments)}
    return _compound_file(streams(properties, 32) | folders)


def _compound_file(tree):
    """With streams of under 4,096 bytes, and sectors of that size (MS-CFB)."""
    end, free = 0xFFFFFFFE, 0xFFFFFFFF
    entries, small, chain = [["Root Entry", 5, free, free, 3, 0]], bytearray(), []

    def add(parent, children):
        for name, content in children.items():
            entries.append(entry := [name, 1, parent[3], free, 0, 0])
            parent[3] = len(entries) - 1
            if isinstance(content, dict):
                add(entry, content)
                continue
            entry[1], entry[4:] = 2, (len(chain), len(content))
            small.extend(content + bytes(-len(content) % 64))
            chain.extend([*range(len(chain) + 1, len(small) // 64), end])

    add(entries[0], tree)
    entries[0][5] = len(small)
    folder = b"".join(
        struct.pack("<64sHBB3I36xIQ", n.encode("utf-16-le"), 2 * len(n) + 2, k, 1, free, *rest)
        for n, k, *rest in entries
    )
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10I", 62, 4, 0xFFFE, 12, 6, 1, 1, 1, 0, 4096, 2, 1, end, 0, 0
    )
    tables = [
        struct.pack(f"<{len(t)}I", *t).ljust(4096, b"\xff") for t in ([end - 1, *[end] * 3], chain)
    ]
    sectors = header.ljust(512, b"\xff"), tables[0], folder, tables[1], bytes(small)
    return b"".join(sector.ljust(4096, b"\0") for sector in sectors)
