"""Finds and recognises the lines of text in a picture, with the models in RapidOCR's wheel."""

import cmath
from collections.abc import Callable
from functools import cache, partial
from itertools import compress
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

import core.models  # noqa: F401  (turns ONNX Runtime's telemetry off before it loads)
from indexers.parsers.pages.records import Page, Span
from indexers.parsers.pages.spans import LEADER

_DETECTED_SIDE = 1024  # pixels; the time goes with the area
_LINE_HEIGHT = 48  # the recogniser's own
_SQUEEZE = 0.8
_NARROWEST_LETTER = 11.5  # pixels; below it the recogniser starts to drop letters
_LINES_TRIED = 3
_SURE, _LOW_CONFIDENCE, _LEAST_CONFIDENCE = 0.95, 0.9, 0.6
_SHORTEST_LINE = 4  # characters; a line that reads as none still counts
_PAGE_POINTS = 842
_PADDING = 0.2  # of its height, which the detector adds around a line
_Corners = tuple[complex, ...]
"""Clockwise from the top left of the text."""


class Scan(NamedTuple):
    page: Page
    """Turned upright."""
    doubt: float
    """The share of its text that was read with low confidence, or left out."""


class Recognised(NamedTuple):
    text: str
    confidence: float


def recognise(picture: Image.Image) -> Scan:
    read = cache(partial(_line, picture))
    boxes = _upright(_detected(picture), read)
    lines = [read(box) for box in boxes]
    is_read = [line.confidence >= _LOW_CONFIDENCE for line in lines]
    lengths = [max(len(line.text), _SHORTEST_LINE) for line in lines]
    doubt = 1 - sum(compress(lengths, is_read)) / sum(lengths) if lines else 0
    # A script that the model doesn't know comes out as nonsense, with middling confidence.
    least = _LOW_CONFIDENCE if doubt > 0.5 else _LEAST_CONFIDENCE
    kept = [
        (b, x.text)
        for b, x in zip(boxes, lines, strict=True)
        if x.confidence >= least and x.text.strip(". ")
    ]
    return Scan(_page(picture, kept), doubt)


@cache
def _engine() -> Any:
    import rapidocr

    models = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            # With their paths given, it never downloads them.
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Det.limit_side_len": 32,
            "Rec.rec_img_shape": [3, _LINE_HEIGHT, 2 * _LINE_HEIGHT],  # shorter lines are padded
            "Global.use_cls": False,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.log_level": "critical",
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )


def _detected(picture: Image.Image) -> list[_Corners]:
    scale = min(_DETECTED_SIDE / max(picture.size), 2)
    small = picture.resize(
        (max(32, round(picture.width * scale)), max(32, round(picture.height * scale)))
    )
    boxes = getattr(_engine()(small, use_det=True, use_rec=False), "boxes", None)
    if boxes is None:
        return []
    across, down = picture.width / small.width, picture.height / small.height
    return [tuple(complex(x * across, y * down) for x, y in box) for box in boxes]


def _upright(boxes: list[_Corners], read: Callable[[_Corners], Recognised]) -> list[_Corners]:
    """Lines are longer than they are tall, and read with more confidence the right way up."""
    if sum(_width(box) - _height(box) for box in boxes) < 0:
        boxes = [_turned(box, 1) for box in boxes]
    tried = sorted(boxes, key=lambda box: abs(_width(box) / _height(box) - 12))[:_LINES_TRIED]
    as_it_is = fmean([read(box).confidence for box in tried] or [1])
    if as_it_is < _SURE and as_it_is < fmean(read(_turned(b, 2)).confidence for b in tried):
        return [_turned(box, 2) for box in boxes]
    return boxes


def _line(picture: Image.Image, box: _Corners) -> Recognised:
    """A long line is first read squeezed, which takes less time."""
    corners = [value for n in (0, 3, 2, 1) for value in (box[n].real, box[n].imag)]
    size = round(_width(box)), round(_height(box))
    crop = picture.transform(size, Image.Transform.QUAD, corners, Image.Resampling.BILINEAR)
    width = _LINE_HEIGHT * crop.width / crop.height
    if width > 12 * _LINE_HEIGHT:
        line = _read(crop, _SQUEEZE * width)
        if line.confidence >= _SURE and _SQUEEZE * width >= _NARROWEST_LETTER * len(line.text):
            return line
    return _read(crop, width)


def _read(crop: Image.Image, width: float) -> Recognised:
    scaled = np.asarray(crop.resize((max(8, round(width)), _LINE_HEIGHT)))[..., ::-1]
    found = _engine()(scaled, use_det=False, use_rec=True)
    text = found.txts[0].strip() if found.txts else ""
    return Recognised(text, float(found.scores[0]) if text else 0)


def _page(picture: Image.Image, lines: list[tuple[_Corners, str]]) -> Page:
    """Turned so that its lines are level, and measured in points as if it were A4."""
    slope = sum((box[1] - box[0]) * _width(box) for box, _ in lines) or 1
    turn = cmath.rect(_PAGE_POINTS / max(picture.size), -cmath.phase(slope))
    frame = [complex(x, y) * turn for x in (0, picture.width) for y in (0, picture.height)]
    origin = complex(min(point.real for point in frame), min(point.imag for point in frame))
    usual = median([_height(box) for box, text in lines for _ in text] or [1])
    words = []
    for box, text in lines:
        start, end = ((box[a] + box[b]) / 2 * turn - origin for a, b in ((0, 3), (1, 2)))
        # A box's height depends on its letters, so only a much taller one is larger type.
        height = abs(turn) * (_height(box) if _height(box) > 1.4 * usual else usual)
        size, padding = round(0.75 * height, 1), min(_PADDING * height, abs(end - start) / 4)
        baseline = (start.imag + end.imag) / 2 + 0.3 * size
        words.append(
            Span(LEADER.sub(" ", text), start.real + padding, end.real - padding, baseline, size)
        )
    far = [point - origin for point in frame]
    return Page(words, max(point.real for point in far), max(point.imag for point in far))


def _turned(box: _Corners, quarters: int) -> _Corners:
    return box[quarters:] + box[:quarters]


def _width(box: _Corners) -> float:
    return max(abs(box[1] - box[0]), 1)


def _height(box: _Corners) -> float:
    return max(abs(box[3] - box[0]), 1)
