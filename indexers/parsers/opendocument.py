"""OpenDocument texts, presentations and spreadsheets."""

from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from indexers.contracts import Content, File
from indexers.parsers import markup, office, opendocument_sheets
from indexers.parsers.office import attribute
from indexers.parsers.opendocument_text import Reader

_RUNNING = ("footer", "date-time", "page-number")


def read(file: File) -> Content:
    with ZipFile(office.opened(file)) as archive:
        names = archive.namelist()
        if "META-INF/manifest.xml" in names and b"encryption-data" in archive.read(
            "META-INF/manifest.xml"
        ):
            raise file.refusal("is encrypted. Save it with no password.")
        content = office.xml(archive.read("content.xml"))
        styles = office.xml(archive.read("styles.xml") if "styles.xml" in names else b"<none/>")
    reader, body = Reader(styles, content), content.find("{*}body")
    if (sheets := body.find("{*}spreadsheet")) is not None:
        read = opendocument_sheets.read(file, sheets, reader)
    elif (slides := body.find("{*}presentation")) is not None:
        read = _presentation(file, slides, reader)
    else:
        header, footer = (
            dict.fromkeys(_running(styles, reader, tag)) for tag in ("header", "footer")
        )
        blocks = [*reader.blocks(body)]
        start = int("".join(blocks[:1]).startswith("#"))  # which stays the title
        blocks[start:start] = header
        read = Content(markup.blocks([*blocks, *reader.notes, *footer]))
    if reader.has_hidden_text:
        read.warnings.append("its hidden text isn't read.")
    unread = {"pictures": "{*}image", "charts, formulas and embedded documents": "{*}object"}
    for what, tag in unread.items():
        if any(each.getprevious() is None for each in body.iter(tag)):  # or it only stands in
            read.warnings.append(f"its {what} aren't read.")
    return read


def _running(styles: Any, reader: Reader, tag: str) -> Iterator[str]:
    for part in styles.iterfind("{*}master-styles/{*}master-page/*"):
        if tag in part.tag and attribute(part, "display") != "false":
            has_number = part.find(".//{*}page-number") is not None
            blocks = reader.blocks(part)
            yield from (b for b in blocks if not (has_number and markup.is_page_number(b)))


def _presentation(file: File, body: Any, reader: Reader) -> Content:
    slides = body.findall("{*}page")
    file.limits.check("max_pages", len(slides), "slides", file.name)
    texts, titles, hidden = [], [], []
    for number, slide in enumerate(slides, start=1):
        if reader.setting(slide, "visibility") == "hidden":
            hidden.append(number)
            slide.clear()
        frames = {frame: attribute(frame, "class") for frame in slide}
        title = " ".join(reader.line(frame) for frame, kind in frames.items() if kind == "title")
        blocks = [
            f"Notes: {block}" if frame.tag.endswith("}notes") else block
            for frame, kind in frames.items()
            if kind not in ("title", *_RUNNING)
            for block in reader.blocks([frame])
        ]
        text = markup.blocks([*blocks, *reader.notes])
        reader.notes.clear()
        titles.append(title)
        heading = markup.heading(title or f"Slide {number}", 1)
        texts.append(markup.blocks([heading, text]) if title or text else "")
    warnings = [f"its hidden slides aren't read ({markup.number_list(hidden)})."] if hidden else []
    return Content(markup.pages(texts), "".join(titles[:1]) or file.stem, warnings=warnings)
