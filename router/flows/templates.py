"""Text with `{name}` in it. A value that is put in stays text, and is never read for names."""

import re
from collections.abc import Mapping

from core.text.citations import disarm
from router.flows.values import Value, as_text

_PLACE = re.compile(r"\{([^\W\d][\w.]*)\}")
_ENDINGS = ".?!。？！ "


def names_in(template: str) -> list[str]:
    return _PLACE.findall(template)


def filled(template: str, values: Mapping[str, Value]) -> str:
    return _PLACE.sub(lambda place: disarm(as_text(values[place[1]])), template)


def read_from(text: str, template: str) -> dict[str, str] | None:
    """The values that would make this text, whatever its case, spacing and last mark."""
    first, *rest = _PLACE.split(_plain(template))
    remaining, values = _plain(text), {}
    if not (opening := re.match(re.escape(first), remaining, re.IGNORECASE)):
        return None
    remaining = remaining[opening.end() :]
    for place in range(0, len(rest), 2):  # one at a time, so that nothing can backtrack
        name, after = rest[place : place + 2]
        is_last = place + 2 == len(rest)
        pattern = re.escape(after) + ("$" if is_last else "")
        if not (end := re.compile(pattern, re.IGNORECASE).search(remaining, 1)):
            return None
        values[name], remaining = remaining[: end.start()].strip(), remaining[end.end() :]
    return values if not remaining and all(values.values()) else None


def _plain(text: str) -> str:
    return " ".join(text.split()).rstrip(_ENDINGS)
