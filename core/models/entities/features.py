"""What the entity model sees of a candidate: its words, and the places where it is written."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import rjieba

from core.models.entities.lexicon import UNKNOWN, Lexicon
from core.text.candidates import Line, candidates, readable
from core.text.names import Span, is_title_case
from core.text.sentences import cells
from core.text.terms import HAN, HAN_RUN, LETTER_OR_DIGIT, STOPWORDS

Features = dict[str, float]

_TOKEN = re.compile(rf"{LETTER_OR_DIGIT}+|\S")
_WORD = re.compile(rf"{LETTER_OR_DIGIT}+|[{HAN}]")
_OPENS = re.compile(r"(?:^[\W\d]*|[:|>\]\n\"“(–—] ?|- )$")
_HUMP = re.compile("[a-z][A-Z]")
_PLACES_READ = 8
_REACH = 30  # characters either side
_ENGLISH_SHARE, _GERMAN_SHARE = 0.6, 0.04


class Reading(NamedTuple):
    """One line's candidates."""

    line: Line
    text: str
    spans: list[Span]
    is_code: bool


class DocumentCandidates:
    def __init__(self, lines: Iterable[Line], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.readings = _read(lines)
        self.places: defaultdict[str, list[tuple[Reading, Span]]] = defaultdict(list)
        """By the name as it is written."""
        for reading in self.readings.values():
            for span in reading.spans:
                self.places[span.text].append((reading, span))
        prose = (each.text for each in self.readings.values() if not each.is_code)
        self._words = Counter(word for text in prose for word in _WORD.findall(text))
        plain = [word for word in self._words if word.islower() or HAN_RUN.match(word)]
        english = sum(word in lexicon.capitalisation for word in plain)
        self._is_english = english >= _ENGLISH_SHARE * len(plain)
        german = sum(self._words[word] for word in ("der", "die", "und"))
        self._is_german = german > _GERMAN_SHARE * self._words.total()
        self._edges = {
            (edge, words[place])
            for name in self.places
            if len(words := name.split()) == 2
            for edge, place in (("first", 0), ("last", -1))
        }

    def features(self, name: str) -> Features:
        places = self.places[name]
        found = dict(_of_name(name, self._lexicon))
        read = places[:: -(-len(places) // _PLACES_READ)]
        for reading, span in read:
            for feature in self._of_place(reading, span):
                found[feature] = found.get(feature, 0) + 1 / len(read)
        words = [word for word in _WORD.findall(name) if word[0].isupper()]
        lowered = sum(word.lower() in self._words for word in words)
        in_prose = sum(_is_mid_sentence(*place) for place in read)
        roles = {reading.line.role for reading, _ in places}
        is_subject, in_text = "subject" in roles, "text" in roles
        return found | {
            "also in lower case": lowered / (len(words) or 1),
            "all also in lower case": bool(words) and lowered == len(words),
            "repeated": min(len(places) - 1, 4) / 4,
            "mid-sentence somewhere": in_prose > 0,
            "mid-sentence again": in_prose > 1,
            "starts a longer name": ("first", name) in self._edges,
            "ends a longer name": ("last", name) in self._edges,
            "is a subject": is_subject,
            "a subject that is written again": is_subject and in_text,
            "never in lower case, but mid-sentence": not lowered and in_prose > 1,
            "every noun is capitalised": self._is_german,
            "not English": not self._is_english,
        }

    def _of_place(self, reading: Reading, span: Span) -> Iterator[str]:
        line, text = reading.line, reading.text
        before = text[max(span.start - _REACH, 0) : span.start]
        after = text[span.end : span.end + _REACH]
        yield f"form={span.form}"
        for side, tokens in (
            ("before", _TOKEN.findall(before)[::-1]),
            ("after", _TOKEN.findall(after)),
        ):
            token = tokens[0] if tokens else ""
            yield f"{side}={'0' if token.isdigit() else token.lower()}"
            if token.isalpha():
                yield f"{side} class={self._lexicon.word_class(token)}"
                yield f"{side} is {'capitalised' if token[0].isupper() else 'lower'}"
            if len(tokens) > 1 and tokens[1].isalpha():
                yield f"second {side} class={self._lexicon.word_class(tokens[1])}"
        flags = {
            "in a heading": line.role == "heading",
            "in code": reading.is_code,
            "in a header row": text.startswith("|") and not line.table_header,
            "opens": _OPENS.search(before),
            "stands alone": _OPENS.search(before) and after.lstrip()[:1] in ("", "|", ":"),
            "in quotes": before[-1:] in ('"', "“") and after.lstrip(",.")[:1] in ('"', "”"),
            "bold": f"**{span.text}" in line.markdown or f"{span.text}**" in line.markdown,
            "linked": f"[{span.text}" in line.markdown or f"{span.text}](" in line.markdown,
            "in Title Case": is_title_case(text),
            "joined by a mark": before[-1:] in ("-", "/", "_", ".") or after[:1] in ("-", "_"),
        }
        yield from (flag for flag, holds in flags.items() if holds)
        if line.table_header:
            column = text.count("|", 1, span.start)
            yield "in the first cell" if column == 0 else "in a later cell"
            yield from (f"table of={word.lower()}" for word in _WORD.findall(line.table_header)[:1])
            for word in _WORD.findall("".join(cells(line.table_header)[column : column + 1]))[-1:]:
                yield f"column={word.lower()}"
                yield f"column class={self._lexicon.word_class(word.lower())}"


def _read(lines: Iterable[Line]) -> dict[Line, Reading]:
    readings, is_code = {}, False
    for line in lines:
        if line not in readings:
            text = readable(line)
            readings[line] = Reading(line, text, candidates(line, text), is_code)
        is_code ^= line.markdown.count("```") % 2 == 1
    return readings


@lru_cache(maxsize=20_000)
def _of_name(name: str, lexicon: Lexicon) -> Features:
    tokens = _WORD.findall(name) or [name]
    words = [word for word in tokens if word.isalpha()]
    shape = "".join(kind for kind, _ in groupby(map(_kind, name)))
    flags = [f"words={min(len(tokens), 5)}", f"shape={shape[:8]}", f"ends={shape[-2:]}"]
    flags += [f"has={kind}" for kind in set(shape)]
    flags += [f"length={min(len(name), 6)}", f"suffix={name[-3:].lower()}"]
    if "0" not in shape or " " in name:  # the letters of a code are no words
        flags += [f"first={tokens[0].lower()}", f"last={tokens[-1].lower()}"]
    flags += [f"small word={word}" for word in words[1:-1] if word in STOPWORDS]
    flags += [f"humps={min(len(_HUMP.findall(name)), 3)}"]
    if HAN_RUN.fullmatch(name):  # an ordinary word is in the segmenter's dictionary
        flags += [f"dictionary words={len(rjieba.cut(name, False))} of {min(len(name), 4)}"]
        flags += [f"Chinese class={lexicon.classes[name]}"] if name in lexicon.classes else []
    if HAN_RUN.search(name) or not words or ("0" in shape and " " not in name):
        return dict.fromkeys(flags, 1.0)
    classes, cases = [*map(lexicon.word_class, words)], [*map(lexicon.usual_case, words)]
    for edge, place in (("first", 0), ("last", -1)) if len(words) > 1 else (("only", 0),):
        flags += [f"{edge} class={classes[place]}", f"{edge} case={cases[place]}"]
        flags += [f"{edge} is new"] * (classes[place] == cases[place] == UNKNOWN)
    for place, word in enumerate(words[1:-1], 1):
        if word.islower():
            flags += [f"{classes[place - 1]} then {word}", f"{word} then {classes[place + 1]}"]
            flags += [f"first class={classes[0]}, with a small word"]
    flags += [f"any class={each}" for each in classes]
    flags += [f"most capitalised={max(cases)}", f"least capitalised={min(cases)}"]
    flags += [f"acronym class={classes[0]} case={cases[0]}"] * (name.isupper() and name.isalpha())
    shares = [1.0 if case == UNKNOWN else int(case) / 4 for case in cases]
    return dict.fromkeys(flags, 1.0) | {
        "mean capitalisation": sum(shares) / len(shares),
        "ordinary words only": max(shares) < 0.5,
        "a rare or proper word": max(shares) == 1,
    }


def _kind(character: str) -> str:
    if character.isalpha():
        return "A" if character.isupper() else "a" if character.islower() else "字"
    return "0" if character.isdigit() else character


def _is_mid_sentence(reading: Reading, span: Span) -> bool:
    opens = _OPENS.search(reading.text[max(span.start - _REACH, 0) : span.start])
    return not (opens or reading.line.role != "text" or is_title_case(reading.text))
