"""Joins what was typed or ticked in a form to its label."""

from indexers.parsers.pages.records import Span
from indexers.parsers.pages.spans import rows_of

_FURTHEST_ABOVE = 2.5  # type sizes, from baseline to baseline
_ENTRIES = ("field", "tick")


def on_text_lines(words: list[Span]) -> list[Span]:
    """A field's box is taller than its label, so it takes the baseline of the text beside it."""
    text = [word for word in words if word.kind == "text"]

    def aligned(entry: Span) -> Span:
        beside = (w for w in text if abs(w.baseline - entry.baseline) < 0.8 * entry.size)
        near = min(beside, key=lambda word: _distance(word, entry), default=entry)
        return entry._replace(baseline=near.baseline, size=near.size)

    return [aligned(word) if word.kind in _ENTRIES else word for word in words]


def with_labels(spans: list[Span]) -> list[Span]:
    """Fields that follow each other in a row are left for a table."""
    if not any(span.kind in _ENTRIES for span in spans):
        return spans
    free = dict.fromkeys(spans)
    for row in rows_of(spans):
        leads_with_tick = _ticks_lead(row)
        for before, entry, after in zip([None, *row], row, [*row[1:], None], strict=False):
            if entry.kind not in _ENTRIES:
                continue
            beside = after if entry.kind == "tick" and leads_with_tick else before
            is_in_series = any(each and each.kind == entry.kind for each in (before, after))
            if beside and beside in free and beside.kind == "text" and not is_in_series:
                label = beside
            elif entry.kind == "field" and (above := _above(entry, spans)) and above in free:
                label = above
            else:
                continue
            if is_in_series and _has_field_under(entry, spans):
                continue
            del free[label], free[entry]
            free[_labelled(label, entry)] = None
    return list(free)


def _ticks_lead(row: list[Span]) -> bool:
    """Whether each box stands before its label."""
    ticks = [n for n, span in enumerate(row) if span.kind == "tick"]
    if not ticks or ticks[-1] == len(row) - 1:
        return False
    before, last, after = row[ticks[-1] - 1], row[ticks[-1]], row[ticks[-1] + 1]
    return ticks[0] == 0 or _distance(last, after) <= _distance(before, last) + last.size


def _above(entry: Span, spans: list[Span]) -> Span | None:
    over = (
        span
        for span in spans
        if 0 < entry.baseline - span.baseline < _FURTHEST_ABOVE * max(span.size, entry.size)
        and not _distance(span, entry)
    )
    nearest = max(over, key=lambda span: span.baseline, default=None)
    return nearest if nearest and nearest.kind == "text" else None


def _has_field_under(entry: Span, spans: list[Span]) -> bool:
    under = (s for s in spans if s.baseline > entry.bottom and not _distance(s, entry))
    return min(under, key=lambda s: s.baseline, default=entry._replace(kind="text")).kind != "text"


def _labelled(label: Span, entry: Span) -> Span:
    text = f"{label.text.rstrip(':：_ ')}: {entry.text}".strip()
    if entry.kind == "tick":
        text = f"{entry.text} {label.text}"
    left, right = min(label.left, entry.left), max(label.right, entry.right)
    return label._replace(text=text, left=left, right=right, kind="labelled")


def _distance(a: Span, b: Span) -> float:
    return max(a.left - b.right, b.left - a.right, 0)
