"""Citation marks: reading them, checking them, and keeping a source's own brackets apart."""

import re
from collections.abc import Iterable, Mapping

NO_ANSWER = "NO_ANSWER"

_MOST_HELD = 300  # characters
_MARK = re.compile(r"\[(\d{1,3})\]")
_CODE = re.compile(r"(`[^`]*`)")
_NUMBERS = r"(?:sources?\s*)?\d{1,3}(?:\s*[-–,，;、]\s*(?:source\s*)?\d{1,3})*"
_AS_MODELS_WRITE_IT = re.compile(rf"`|([ \t]*)((?:[\[【]\^?{_NUMBERS}[\]】])+)", re.IGNORECASE)
_MAY_CONTINUE = re.compile(r"(?:\s|[\[【][^\[\]【】\n]{0,40}(?:[\]】]|$))*$")


def marks(numbers: Iterable[int]) -> str:
    return "".join(f"[{number}]" for number in dict.fromkeys(numbers))


def cited_numbers(answer: str) -> list[int]:
    return list(dict.fromkeys(map(int, _MARK.findall(_CODE.sub("", answer)))))


def without_marks(answer: str) -> str:
    return re.sub(r"[ \t]*" + _MARK.pattern, "", answer).strip()


def renumbered(answer: str, numbers: Mapping[int, int]) -> str:
    """A mark that has no new number is dropped."""

    def rewrite(mark: re.Match[str]) -> str:
        return marks([numbers[int(mark[1])]] if int(mark[1]) in numbers else [])

    pieces = _CODE.split(answer)
    pieces[::2] = (_MARK.sub(rewrite, piece) for piece in pieces[::2])
    return "".join(pieces)


def disarm(text: str) -> str:
    """A document's own footnote marks must not pass for citations."""
    return _MARK.sub(r"(\1)", text)


class CitationFilter:
    """Passes a model's reply on piece by piece, without citations of sources it wasn't given."""

    def __init__(self, sources: int) -> None:
        self.text = ""
        self.dropped: list[int] = []
        self.declined = False
        self._sources = sources
        self._held = ""
        self._in_code = False

    def feed(self, piece: str) -> str:
        """The text that is now safe to show."""
        self._held += piece
        if not self.text:
            self._held = self._held.lstrip()
            opening = self._held.lstrip("*\"'`").upper()
            self.declined = opening.startswith(NO_ANSWER)
            if self.declined or NO_ANSWER.startswith(opening):
                return ""
        unfinished = _MAY_CONTINUE.search(self._held, max(len(self._held) - _MOST_HELD, 0))
        return self._release(unfinished.start() if unfinished else len(self._held))

    def finish(self) -> str:
        rest = "" if self.declined else self._release(len(self._held.rstrip()))
        self.declined |= NO_ANSWER in self.text or not without_marks(self.text)
        return rest

    def _release(self, end: int) -> str:
        ready = _AS_MODELS_WRITE_IT.sub(self._rewrite, self._held[:end])
        ready = ready if self.text else ready.lstrip()
        self._held = self._held[end:]
        self.text += ready
        return ready

    def _rewrite(self, match: re.Match[str]) -> str:
        self._in_code ^= match[0] == "`"
        if match[0] == "`" or self._in_code:
            return match[0]
        ranges = re.findall(r"(\d+)(?:\s*[-–]\s*(\d+))?", match[2])
        numbers = [n for low, high in ranges for n in range(int(low), int(high or low) + 1)]
        given = [number for number in numbers if 1 <= number <= self._sources]
        self.dropped += [number for number in numbers if number not in given]
        return match[1] + marks(given) if given else ""
