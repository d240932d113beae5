"""Candidate entities, found by how they are written. No model is involved."""

import re
from collections.abc import Collection, Iterator

import rjieba

from core.text.terms import COMPOUND, HAN, HAN_RUN, LETTER_OR_DIGIT, STOPWORDS, fold, words

MAX_NAME_WORDS = 10
_MAX_NAME_LENGTH = 100

_PARTICLES = frozenset({"of", "de", "da", "del", "der", "di", "du", "la", "le", "van", "von"})
_WORD = re.compile(f"{LETTER_OR_DIGIT}+")
_JOINERS = frozenset({" ", "\n", "\r\n", "\u00a0", "-", "'", "’", " & "})
_MARKED = re.compile(
    r"`([^`\n]{2,60})`|(?<![\w.])[@#]([^\W\d][\w.-]*\w)|[《「“]([^》」”\n]{2,20})[》」”]"
)
_LABEL = re.compile(
    rf"\b([^\W\d_{HAN}]{{3,20}}) (\d{{1,3}}[A-Za-z]?|[A-Z]\d{{0,2}})(?![\w-]|[.,:]\d)"
)
_QUANTITY = re.compile(r"\d+([./-]\d+)?[a-z]{0,2}|\d{4}-\d\d-\d\d")
_QUALIFIER = re.compile(r"\s*[(（][^()（）]*[)）]$")
_DEFINITION = re.compile(r"(.{2,100}?)(?:\s*[(（,，]|\s(?:is|was|are|were)\s|是)")
_CHINESE_NAME_TAGS = frozenset({"nr", "nrt", "nrfg", "ns", "nt", "nz"})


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
    for span in _capitalised_spans(sentence):
        while span and (span[0][0].lower() in STOPWORDS or span[0][0].islower()):
            span = span[1:]
        if not span or len(span) > MAX_NAME_WORDS:
            continue
        opens_sentence = not _WORD.search(sentence, 0, span[0].start()) and sentence[0] != "|"
        if len(span) > 1 or (len(span[0][0]) > 1 and not opens_sentence):
            yield sentence[span[0].start() : span[-1].end()][:_MAX_NAME_LENGTH]
        if len(span) > 2 and opens_sentence:  # "Ask Ingrid Solheim"
            yield sentence[span[1].start() : span[-1].end()][:_MAX_NAME_LENGTH]
    for run in HAN_RUN.findall(sentence):
        yield from (w for w, tag in rjieba.tag(run) if tag in _CHINESE_NAME_TAGS and len(w) > 1)


def identifiers(sentence: str) -> Iterator[str]:
    """Ticket and part numbers, handles, code spans, quoted terms, and labels like `Tier 2`."""
    for compound in COMPOUND.findall(sentence):
        is_code = "_" in compound or any(character.isdigit() for character in compound)
        if is_code and len(compound) <= _MAX_NAME_LENGTH and not _QUANTITY.fullmatch(compound):
            yield compound
    for match in _MARKED.finditer(sentence):
        yield next(filter(None, match.groups()))[:_MAX_NAME_LENGTH]
    for match in _LABEL.finditer(sentence):
        if match[1].lower() not in STOPWORDS and match[2] != "I":
            yield match[0]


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


def _capitalised_spans(sentence: str) -> Iterator[list[re.Match[str]]]:
    spans: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(sentence):
        if spans[-1] and not _continues(spans[-1][-1], word):
            spans.append([])
        if word[0][0].isupper() or (spans[-1] and word[0] in _PARTICLES):
            spans[-1].append(word)
        elif spans[-1]:
            spans.append([])
    for span in spans:
        while span and span[-1][0] in _PARTICLES:
            span.pop()
        yield span


def _continues(previous: re.Match[str], word: re.Match[str]) -> bool:
    gap = word.string[previous.end() : word.start()]
    return gap in _JOINERS or (len(previous[0]) == 1 and gap in (".", ". "))
