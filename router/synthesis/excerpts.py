"""Picks the sentences of a passage that matter, and words them for a reader of plain prose."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from core.passages import Passage, Sentence
from core.text.sentences import cells
from core.text.terms import terms
from router.matching import Match
from router.paths.search import Path

_MARKUP = re.compile(r"^\s*(?:[-*+•>]|#+|\d+[.)])\s+|\*\*|__|`")
_TABLE_RULE = re.compile(r"\n[ |:]*-[ |:-]*$")
_ROW_BAR = 0.9  # a table's other rows are look-alikes, so only those near the best are kept
_ON_PATH = 1.0


class Line(NamedTuple):
    """One sentence or table row of a passage."""

    match: Match
    place: int

    @property
    def sentence(self) -> Sentence:
        return self.match.passage.analysis.sentences[self.place]

    def wording(self, known: Collection[str] = ()) -> str:
        return wording(self.match.passage, self.sentence, known)


def wording(passage: Passage, sentence: Sentence, known: Collection[str] = ()) -> str:
    """Without markup. A row reads `Column: value; …`, less any cell of only `known` terms."""
    start, end, header, _ = sentence
    text = passage.text[start:end]
    if header and len(columns := cells(header)) == len(values := cells(text)):
        fields = [
            f"{column}: {value}" if column else value
            for column, value in zip(columns, values, strict=True)
            if value and not ((said := terms(value)) and all(term in known for term in said))
        ]
        text = "; ".join(fields) + "."
    return " ".join(_MARKUP.sub("", text).split())


def is_table_header(passage: Passage, sentence: Sentence) -> bool:
    return bool(_TABLE_RULE.search(passage.text, sentence.start, sentence.end))


def priorities(match: Match, path: Path | None = None) -> list[float]:
    """Each sentence's worth: what it covers of the question, and whether the path crosses it."""
    worth = list(match.focus)
    if path:
        others = match.heading_mask
        for other in path.matches:
            others |= other.best_mask if other is not match else 0
        added = [match.question.share(mask & ~others) for mask in match.sentence_masks]
        worth = [0.5 * w + 0.5 * a / (max(added) or 1) for w, a in zip(worth, added, strict=True)]
        crossed = {
            bridge.target_sentence if match is target else bridge.anchor.sentence
            for source, target, bridge, _ in path.hops
            if bridge and match in (source, target)
        }
        worth = [value + _ON_PATH * (place in crossed) for place, value in enumerate(worth)]
    return [
        -1.0 if len(worth) > 1 and is_table_header(match.passage, sentence) else value
        for value, sentence in zip(worth, match.passage.analysis.sentences, strict=True)
    ]


def best_line(match: Match, path: Path | None) -> Line:
    worth = priorities(match, path)
    return Line(match, worth.index(max(worth)))


def best_lines(
    match: Match, path: Path | None, room: int, size: Callable[[str], int]
) -> list[Line]:
    """The best sentences that fit, in reading order. The very best is taken whatever its size."""
    worth, best = priorities(match, path), best_line(match, path)
    chosen = [best]
    room -= size(best.wording())
    for place in sorted(range(len(worth)), key=lambda n: (-worth[n], abs(n - best.place - 0.1))):
        line = Line(match, place)
        in_table = line.sentence.table_header or (path and best.sentence.table_header)
        bar = _ROW_BAR * worth[best.place] if in_table else 0
        if line != best and worth[place] >= bar and (needed := size(line.wording())) <= room:
            chosen.append(line)
            room -= needed
    return sorted(chosen, key=lambda line: line.place)
