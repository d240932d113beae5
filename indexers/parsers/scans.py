"""Reads a file's scanned pages, within its limits, and says which were read badly or not at all."""

from collections.abc import Callable
from io import BytesIO

from PIL import Image, ImageOps

from indexers.contracts import File
from indexers.parsers import markup, ocr
from indexers.parsers.pages.layout import draft_of, page_texts
from indexers.parsers.pages.records import Page

LONG_SIDE = 2400  # pixels, or about 200 to the inch
# Pillow runs other programs to open some other formats.
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")
_MOST_DOUBT = 0.03


class Reader:
    def __init__(self, file: File, count: int) -> None:
        if file.limits.max_scanned_pages:
            file.limits.check("max_scanned_pages", count, "scanned pages", file.name)
        self._file, self._count, self._done = file, count, 0
        self._doubtful: list[int] = []
        self.unread: list[int] = []

    def read(self, number: int, picture: Callable[[], Image.Image]) -> Page:
        page, doubt = Page([], 1, 1), 0.0
        if self._file.limits.max_scanned_pages:
            self._file.progress(f"OCR of {self._file.name}", self._done, self._count)
            self._done += 1
            page, doubt = ocr.recognise(_prepared(picture()))
        if not page.words:
            self.unread.append(number)
        elif doubt > _MOST_DOUBT:
            self._doubtful.append(number)
        return page

    def text_in(self, number: int, data: bytes) -> str:
        """Of a picture in another file. It may be in a format that can't be opened."""
        try:
            return page_texts([draft_of(self.read(number, lambda: opened(self._file, data)))])[0]
        except OSError:
            self.unread.append(number)
            return ""

    def warnings(self, noun: str) -> list[str]:
        is_on = self._file.limits.max_scanned_pages
        unread = "OCR could read nothing in {}." if is_on else "OCR is off, so {} can't be read."
        doubtful = "OCR is unsure of {}, so words and figures there may be wrong or missing."
        found = {unread: self.unread, doubtful: self._doubtful}
        return [
            text.format(markup.numbered(noun, sorted({*where})))
            for text, where in found.items()
            if where
        ]


def opened(file: File, data: bytes) -> Image.Image:
    Image.MAX_IMAGE_PIXELS = None  # the file's own limit applies
    picture = Image.open(BytesIO(data), formats=_FORMATS)
    file.limits.check("max_pixels", picture.width * picture.height, "pixels", file.name)
    picture.draft(None, (LONG_SIDE, LONG_SIDE))  # a large JPEG is then decoded small
    return picture


def _prepared(picture: Image.Image) -> Image.Image:
    """In colour on white, as a viewer shows it, and no larger than helps."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I"):  # 16 bits of grey
        picture = picture.point(lambda value: value / 256)
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    picture = picture.convert("RGB")
    picture.thumbnail((LONG_SIDE, LONG_SIDE))
    return picture
