"""Finds what a question is about: the words that a planner carried into its parts."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from core.text.names import identifiers, names
from core.text.sentences import sentence_spans
from core.text.terms import HAN, HAN_RUN, LETTER_OR_DIGIT, STOPWORDS, fold, phrase, words
from eval.procedures.approved import ApprovedRun

_WORD = re.compile(rf"[{HAN}]|{LETTER_OR_DIGIT}+")
# A word that is asked this much oftener than its neighbours is the task's, as "supplier" is.
_FRAME_RATIO = 3
_NO_BRACES = str.maketrans("{}", "()")  # a template would take them for its own


class Candidates(NamedTuple):
    """What a question's parts repeat of it."""

    names: list[str]
    spans: list[str]
    """Words in any case. They may be only a way of asking, such as "Give me"."""

    @property
    def likeliest(self) -> list[str]:
        return self.names or self.spans


def candidates(runs: Sequence[ApprovedRun]) -> dict[ApprovedRun, Candidates]:
    asked = Counter(word for each in {phrase(r.question) for r in runs} for word in {*words(each)})
    return {
        run: Candidates(
            [name for name in _names(run, asked) if _recurs(name, run.parts)],
            [*_recurring_spans(run, asked)],
        )
        for run in runs
    }


def varying(runs: Sequence[ApprovedRun]) -> dict[ApprovedRun, list[str]]:
    """As many subjects for each run as most have, in the order asked.

    A run with fewer is left out. So is one with a further name of its own, which would be fixed.
    """
    questions = [phrase(run.question) for run in runs]

    def askers(subject: str) -> int:
        return sum(phrase(subject) in question for question in questions)

    own = {}
    for run, (named, spans) in candidates(runs).items():
        most = len(runs) // 2 if named else len(runs) - 1
        rarest = sorted((s for s in spans if askers(s) <= most), key=lambda s: (askers(s), -len(s)))
        own[run] = sorted((n for n in named if askers(n) < len(runs)), key=askers) or rarest[:1]
    counts = Counter(map(len, own.values()))
    wanted = max(counts, key=lambda count: (counts[count], count))
    return {
        run: sorted(each[:wanted], key=run.question.find)
        for run, each in own.items()
        if len(each) >= wanted and all(askers(further) > 1 for further in each[wanted:])
    }


def masked(text: str, places: Mapping[str, str]) -> str:
    """With each subject, or else the longest piece of it, replaced by what `places` gives."""
    pieces = {}
    for subject, place in places.items():
        if pattern := next((p for p in _spellings(subject) if re.search(p, text)), None):
            pieces[pattern] = place
    patterns = sorted(pieces, key=len, reverse=True)
    plain = text.translate(_NO_BRACES)
    if patterns:
        either = "|".join(f"({pattern})" for pattern in patterns)
        plain = re.sub(either, lambda found: pieces[patterns[(found.lastindex or 1) - 1]], plain)
    return " ".join(plain.split())


def _names(run: ApprovedRun, asked: Counter[str]) -> list[str]:
    """Not Chinese ones, of which the tagger often finds only a piece."""
    found = []
    for start, end in sentence_spans(run.question):
        sentence = run.question[start:end]
        for name in (*names(sentence), *identifiers(sentence)):
            if not HAN_RUN.match(name):
                found.append(_without_verb(name, run, asked) if sentence.startswith(name) else name)
    found = list(dict.fromkeys(re.sub(r"['’]s$", "", name) for name in found))
    return [name for name in found if not any(name != other and name in other for other in found)]


def _without_verb(name: str, run: ApprovedRun, asked: Counter[str]) -> str:
    """At the start of a sentence, "Compare Oslo" looks like one name."""
    first, _, rest = name.partition(" ")
    least = min((asked[word] for word in words(rest)), default=0)
    is_repeated = any(phrase(first) in phrase(part) for part in run.parts)
    is_the_tasks = not is_repeated or asked[fold(first)] >= _FRAME_RATIO * least
    return rest if least and is_the_tasks else name


def _recurs(name: str, parts: Sequence[str]) -> bool:
    patterns = list(_spellings(name))
    return 2 * sum(any(re.search(p, part) for p in patterns) for part in parts) >= len(parts)


def _recurring_spans(run: ApprovedRun, asked: Counter[str]) -> Iterator[str]:
    repeats = Counter(word for part in run.parts for word in {*words(part)})
    tokens = _WORD.finditer(run.question)
    for recurs, group in groupby(tokens, lambda t: 2 * repeats[fold(t[0])] > len(run.parts)):
        telling = [token for token in group if recurs and fold(token[0]) not in STOPWORDS]
        least = min((asked[fold(token[0])] for token in telling), default=0)
        if own := [t for t in telling if asked[fold(t[0])] < _FRAME_RATIO * least]:
            yield run.question[own[0].start() : own[-1].end()]


def _spellings(subject: str) -> Iterator[str]:
    """Patterns for the whole in any case, then for a name's ends: `Skerrow` of `Skerrow Canvas`."""
    edge = LETTER_OR_DIGIT
    before = f"(?<!{edge})" * bool(re.match(edge, subject))
    after = f"(?!{edge})" * bool(re.match(edge, subject[-1]))
    yield before + "(?i:" + r"\s+".join(map(re.escape, subject.split())) + ")" + after
    written = subject.split()
    for length in range(len(written) - 1, 0, -1):
        for piece in (written[:length], written[-length:]):
            if all(w[0].isupper() and w.lower() not in STOPWORDS for w in (piece[0], piece[-1])):
                yield rf"(?<!{edge}){re.escape(' '.join(piece))}(?!{edge})"
