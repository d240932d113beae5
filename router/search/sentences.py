"""Picks the sentence of a passage that matters most, and words it as plain prose."""

import re
from typing import NamedTuple

from core.records.passages import Passage, Sentence
from core.text.sentences import cells
from router.search.matching import Match

_MARKUP = re.compile(r"^\s*(?:[-*+•>]|#+|\d+[.)])\s+|\*\*|__|`")
_TABLE_RULE = re.compile(r"\n[ |:]*-[ |:-]*$")


class MatchedSentence(NamedTuple):
    """One sentence or table row of a passage."""

    match: Match
    place: int

    @property
    def sentence(self) -> Sentence:
        return self.match.passage.analysis.sentences[self.place]

    def wording(self) -> str:
        return wording(self.match.passage, self.sentence)


def wording(passage: Passage, sentence: Sentence) -> str:
    """Without markup. A row reads `Column: value; …`."""
    start, end, header, _ = sentence
    text = passage.text[start:end]
    if header and len(columns := cells(header)) == len(values := cells(text)):
        fields = [
            f"{column}: {value}" if column else value
            for column, value in zip(columns, values, strict=True)
            if value
        ]
        text = "; ".join(fields) + "."
    return " ".join(_MARKUP.sub("", text).split())


def is_table_header(passage: Passage, sentence: Sentence) -> bool:
    return bool(_TABLE_RULE.search(passage.text, sentence.start, sentence.end))


def best_line(match: Match) -> MatchedSentence:
    worth = [
        -1.0 if is_table_header(match.passage, sentence) else value
        for value, sentence in zip(match.focus, match.passage.analysis.sentences, strict=True)
    ]
    return MatchedSentence(match, worth.index(max(worth)))
