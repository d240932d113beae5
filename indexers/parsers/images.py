"""Image files, by OCR. Each of a TIFF file's frames is a page."""

from functools import partial

from PIL import Image, UnidentifiedImageError

from indexers.contracts import Content, File
from indexers.parsers import markup, scans
from indexers.parsers.pages.layout import draft_of, page_texts

_SMALLEST_SIDE = 100  # pixels; anything smaller both ways is an icon


def read(file: File) -> Content:
    try:
        picture = scans.opened(file, file.data)
    except UnidentifiedImageError as error:
        raise file.refusal(
            "isn't an image, or is damaged. Correct its name, or save it again."
        ) from error
    if max(picture.size) < _SMALLEST_SIDE:
        return Content("")
    count = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
    reader = scans.Reader(file, count)

    def frame(index: int) -> Image.Image:
        picture.seek(index)
        file.limits.check("max_pixels", picture.width * picture.height, "pixels", file.name)
        try:
            picture.load()
        except OSError as error:
            raise file.refusal("is truncated or damaged. Copy or save it again.") from error
        return picture

    texts = page_texts([draft_of(reader.read(n + 1, partial(frame, n))) for n in range(count)])
    if not any(texts):  # a photograph is no fault
        return Content("")
    return Content(markup.pages(texts), warnings=reader.warnings("page"))
