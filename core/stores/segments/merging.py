"""Which segments to merge. A row is rewritten a few times in all, however large the collection."""

from collections.abc import Callable, Sequence

from core.stores.segments.segment import Part, Segment

# A segment stays as it is while it has this many times the rows of those that follow it.
_SMALL_RATIO, _LARGE_RATIO = 4, 2
_ALWAYS_MERGED = 256  # rows
_MOST_MERGED = 2_000_000  # which bounds a build's time and memory
_MOST_DEAD = 0.2


def due_at_once(parts: Sequence[Part]) -> slice:
    """The newest, with any small ones before it that are due."""
    first = len(parts) - 1
    for place in reversed(range(first)):
        if (part := parts[place]).segment.is_large:
            break
        later = sum(each.size for each in parts[place + 1 :])
        if _is_wasteful(part) or part.size <= max(_SMALL_RATIO * later, _ALWAYS_MERGED):
            first = place
    return slice(first, len(parts))


def due_in_background(parts: Sequence[Part], has_graph: Callable[[Segment], bool]) -> slice | None:
    """It ends with a large segment, so that no write merges any of them meanwhile."""
    due = [
        place
        for place, part in enumerate(parts)
        if part.segment.is_large and (_is_wasteful(part) or not has_graph(part.segment))
    ]
    if not due:
        return None
    first, total = due[-1], parts[due[-1]].size
    while first and total + (size := parts[first - 1].size) <= _MOST_MERGED:
        if first - 1 not in due and size > _LARGE_RATIO * total:
            break
        first, total = first - 1, total + size
    return slice(first, due[-1] + 1)


def _is_wasteful(part: Part) -> bool:
    return part.size < (1 - _MOST_DEAD) * len(part.segment)
