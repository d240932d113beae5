"""Names and identifiers, found by how they are written. No model is involved."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple, Self

import rjieba

from core.text.terms import COMPOUND, HAN, HAN_RUN, LETTER_OR_DIGIT, STOPWORDS, fold, words

MAX_NAME_WORDS = 10
_MAX_NAME_LENGTH = 100

_PARTICLES = frozenset({"of", "de", "da", "del", "der", "di", "du", "la", "le", "van", "von"})
_WORD = re.compile(f"{LETTER_OR_DIGIT}+")
_JOINERS = frozenset({" ", "\n", "\r\n", "\u00a0", "-", "'", "’", " & "})
_MARKED = re.compile(
    r"`(?P<code_span>[^`\n]{2,60})`|(?<![\w.])(?P<handle>[@#][^\W\d][\w.-]*\w)"
    r"|[《「“](?P<quoted>[^》」”\n]{2,20})[》」”]"
)
_CODE_MARK = re.compile(r"[\d_]")
_REST_OF_CODE = re.compile(r"(?:-[A-Z]{1,8}){0,4}-[A-Z]{0,8}\d|_\w")
_LABEL = re.compile(
    rf"\b([^\W\d_{HAN}]{{3,20}}) (\d{{1,3}}[A-Za-z]?|[A-Z]\d{{0,2}})(?![\w-]|[.,:]\d)"
)
_QUANTITY = re.compile(r"\d+([./-]\d+)?[a-z]{0,2}|\d{4}-\d\d-\d\d")
_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]$")
_DEFINITION = re.compile(r"(.{2,100}?)(?:\s*[(（,，]|\s(?:is|was|are|were)\s|是)")
CHINESE_NAME_TAGS = frozenset({"nr", "nrt", "nrfg", "ns", "nt", "nz"})


class Span(NamedTuple):
    start: int
    end: int
    text: str
    form: str
    """What marks it out, such as `capitals`, `code` or `handle`."""

    @classmethod
    def of(cls, sentence: str, start: int, end: int, form: str) -> Self:
        return cls(start, end, " ".join(sentence[start:end].split())[:_MAX_NAME_LENGTH], form)


def name_key(name: str) -> str:
    """What two spellings of one name have in common."""
    parts = words(name)
    return " ".join(parts[1:] if len(parts) > 1 and parts[0] == "the" else parts)


def subject_of(title: str) -> str:
    """The thing a title names: `Mercury (planet)` is about Mercury."""
    return _QUALIFIER.sub("", title)[:_MAX_NAME_LENGTH]


def opening_name(text: str) -> str:
    """What an untitled text opens by defining: `Mercury is a planet` is about Mercury."""
    found = _DEFINITION.match(text)
    written = _WORD.findall(found[1]) if found else []
    if not found or len(written) > MAX_NAME_WORDS or STOPWORDS.issuperset(words(found[1])):
        return ""
    opens_clause = written[:1] not in (["The"], ["A"]) and "".join(written[:1]).lower() in STOPWORDS
    is_plain = any(word[0].islower() for word in (*written[:1], *written[-1:]))
    # "Ann works for Acme Corp. Acme is…" is two sentences.
    is_plain |= ". " in found[1] and any(
        w.islower() and w not in STOPWORDS | _PARTICLES for w in written
    )
    return "" if opens_clause or is_plain else found[1].strip("\"'“”《》 ")


def names(sentence: str) -> Iterator[str]:
    return (found.text for found in name_spans(sentence))


def identifiers(sentence: str) -> Iterator[str]:
    """Ticket and part numbers, handles, code spans, quoted terms, and labels like `Tier 2`."""
    return (found.text.lstrip("@#") for found in identifier_spans(sentence))


def name_spans(sentence: str) -> Iterator[Span]:
    for run in capitalised_runs(sentence):
        opens = opens_sentence(sentence, run[0].start())
        if len(run) > 1 or (len(run[0][0]) > 1 and not opens):
            yield Span.of(sentence, run[0].start(), run[-1].end(), "capitals")
        if len(run) > 2 and opens and run[1][0][0].isupper():  # "Ask Ingrid Solheim"
            yield Span.of(sentence, run[1].start(), run[-1].end(), "rest")
    for word in chinese_words(sentence):
        if word.form in CHINESE_NAME_TAGS and len(word.text) > 1:
            yield word


def identifier_spans(sentence: str) -> Iterator[Span]:
    for match in COMPOUND.finditer(sentence):
        is_code = _CODE_MARK.search(match[0]) and not _QUANTITY.fullmatch(match[0])
        if is_code and len(match[0]) <= _MAX_NAME_LENGTH:
            yield Span.of(sentence, *match.span(), "code")
    for match in _MARKED.finditer(sentence):
        form = str(match.lastgroup)
        yield Span.of(sentence, *match.span(form), form)
    for match in _LABEL.finditer(sentence):
        if match[1].lower() not in STOPWORDS and match[2] != "I":
            yield Span.of(sentence, *match.span(), "label")


def capitalised_runs(sentence: str) -> Iterator[list[re.Match[str]]]:
    """Each starts and ends with a capital, and takes no part of a code: "Fixes TK-12" is two."""
    runs: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(sentence):
        if runs[-1] and not _continues(runs[-1][-1], word):
            runs.append([])
        is_capitalised = word[0][0].isupper() and not _REST_OF_CODE.match(sentence, word.end())
        if is_capitalised or (runs[-1] and word[0] in _PARTICLES):
            runs[-1].append(word)
        elif runs[-1]:
            runs.append([])
    for run in runs:
        while run and run[-1][0] in _PARTICLES:
            run.pop()
        while run and (run[0][0].lower() in STOPWORDS or run[0][0].islower()):
            if run[0][0].isupper() and len(run[0][0]) > 1 and len(run) > 1:  # "US Navy"
                break
            run.pop(0)
        if 0 < len(run) <= MAX_NAME_WORDS:
            yield run


def opens_sentence(sentence: str, start: int) -> bool:
    return not _WORD.search(sentence, 0, start) and sentence[0] != "|"


@lru_cache(maxsize=1024)
def is_title_case(text: str) -> bool:
    weighty = [w for w in _WORD.findall(text) if w.isalpha() and w.lower() not in STOPWORDS]
    return not any(word.islower() for word in weighty)


def chinese_words(sentence: str) -> Iterator[Span]:
    """Each one's form is its part of speech."""
    for run in HAN_RUN.finditer(sentence):
        start = run.start()
        for word, tag in rjieba.tag(run[0]):
            yield Span(start, start := start + len(word), word, tag)


def possible_keys(text: str, *, any_case: bool) -> set[str]:
    """Every run of words that could be a name, to be looked up among the known ones.

    People type questions in any case; documents capitalise a name's first and last word.
    """
    if any_case:
        folded = words(text)
        edges = list(range(len(folded)))
    else:
        written = _WORD.findall(text)
        folded = [fold(word) for word in written]
        edges = [place for place, word in enumerate(written) if not word[0].islower()]
    return {
        " ".join(folded[start : end + 1])
        for index, start in enumerate(edges)
        for end in edges[index : index + MAX_NAME_WORDS]
        if end - start < MAX_NAME_WORDS and not STOPWORDS.issuperset(folded[start : end + 1])
    }


def longest_keys(keys: Collection[str]) -> list[str]:
    """Without those inside another: "new york times" hides "new york"."""
    return sorted(
        k for k in keys if not any(k != other and f" {k} " in f" {other} " for other in keys)
    )


def _continues(previous: re.Match[str], word: re.Match[str]) -> bool:
    gap = word.string[previous.end() : word.start()]
    if len(previous[0]) == 1 and gap in (".", ". "):  # an initial, unless a sentence ended there
        return len(word[0]) == 1 or word[0].lower() not in STOPWORDS
    return gap in _JOINERS
