"""What earlier turns offer for a follow-up to point at."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from core.text.names import name_key
from core.text.sentences import sentence_spans
from router.answer_forms import is_yes_or_no
from router.grammar import lexicon
from router.grammar.phrases import Kind, Phrase, is_chinese, kind_of_noun, noun_phrases, topics
from router.grammar.tagging import Word, tag

LONGEST_SENTENCE = 400
"""Characters. No more of a turn than this is read, which bounds the work on any input."""

_LONGEST_SPAN = 60
_KIND_ASKED: dict[str, Kind] = {
    **dict.fromkeys(("who", "whoever", "whom", "whose", "谁", "哪位"), "person"),
    **dict.fromkeys(("where", "哪里", "哪儿"), "place"),
    **dict.fromkeys(("when", "何时", "哪年", "哪天"), "time"),
    "哪家": "organisation",
}
_NO_ANSWER = re.compile(r"(?i)\b(?:not|no|cannot|unknown)\b|n['’]t\b|没有|无法|未提")
_BARE_LINE_END = re.compile(r"(?<=\w) *\n")  # a name would run on into the next line
_WHO = re.compile(r"(?i)who(?:(?:['’]s| is| was| are| were) (?=the |our )|( ))(.+?)[?. ]*")
_CHINESE_WHO = re.compile(r"(?:谁是(.+?)|(.+?)是谁)[？?。 ]*")


@dataclass(frozen=True)
class Referent:
    text: str
    kind: Kind
    age: int
    """How many turns have come since."""
    nouns: frozenset[str] = frozenset()
    """What it has been called: "kayak", after "The Kestrel is a kayak"."""
    is_named: bool = True
    is_plural: bool = False
    is_answer: bool = False
    """It is what its turn asked for."""
    is_described: bool = False
    """Its turn had no answer, so the text is the question's words for it, if it has any."""


@dataclass(frozen=True)
class Turn:
    question: str
    """The sentence that asks, without any that lead up to it."""
    lead: str
    answer: str

    @classmethod
    def read(cls, question: str, answer: str | None) -> "Turn":
        text = question[-LONGEST_SENTENCE:].strip()
        start = max((start for start, _ in sentence_spans(text)), default=0)
        told = _BARE_LINE_END.sub(". ", (answer or "").strip()[:LONGEST_SENTENCE])
        return cls(text[start:], text[:start], told)

    @property
    def span(self) -> str:
        """The answer, if it is a phrase and not a sentence."""
        text = self.answer.rstrip(".。")
        if len(text) > _LONGEST_SPAN or is_yes_or_no(text) or _NO_ANSWER.search(text):
            return ""
        is_sentence = any(
            w.role in ("auxiliary", "verb") or w.text in "是，由在" for w in tag(text)
        )
        is_chinese_name = is_chinese(text) and len(text) <= 3 and "是" not in text
        return text if is_chinese_name or not is_sentence else ""


def referents(turns: Sequence[Turn], known: Collection[str] = ()) -> list[Referent]:
    """The latest turn's first, and within a turn the likeliest first."""
    found = [
        referent
        for age, turn in enumerate(reversed(turns))
        for referent in _of_turn(turn, age, known)
    ]
    # What one turn shows about a name holds in the others.
    kinds = {name_key(r.text): r.kind for r in found if r.kind != "unknown"}
    return [
        replace(r, kind=kinds.get(name_key(r.text), r.kind)) if r.kind == "unknown" else r
        for r in found
    ]


def _of_turn(turn: Turn, age: int, known: Collection[str]) -> Iterator[Referent]:
    asked, told = noun_phrases(turn.question, known), noun_phrases(turn.answer, known)
    repeated = {name_key(phrase.text) for phrase in asked}
    news = [phrase for phrase in told if phrase.is_named and name_key(phrase.text) not in repeated]
    if answer := _answer(turn, asked, news, age):
        yield answer
    if series := _series(turn.question, asked):
        yield Referent(series, "thing", age, is_plural=True)
    scene = [phrase for phrase in topics(noun_phrases(turn.lead, known)) if phrase.is_named]
    counted = [phrase for phrase in asked if phrase.is_asked and phrase.is_plural]
    dates = [phrase for phrase in (*told, *asked) if phrase.kind == "time"]
    defined = _definitions(told)
    for phrase in (*topics(asked), *scene, *counted, *news, *dates):
        nouns = frozenset({phrase.head, defined.get(name_key(phrase.text), phrase.head)})
        # Chinese has no capitals, so any topic may be a name.
        is_named = phrase.is_named or (is_chinese(phrase.text) and not phrase.is_attribute)
        text = _mid_sentence(phrase.text)
        if not answer or answer.text != text:
            yield Referent(text, phrase.kind, age, nouns, is_named, phrase.is_plural)


def _answer(
    turn: Turn, asked: Sequence[Phrase], news: Sequence[Phrase], age: int
) -> Referent | None:
    """What the turn asked for, if that is someone or something and not an amount or a reason."""
    words = tag(turn.question)
    sought = next((phrase for phrase in asked if phrase.is_asked), None)
    if not (kind := _kind_asked(words, sought, asked)):
        return None
    nouns = frozenset([sought.head] if sought else [])
    is_plural = bool(sought and sought.is_plural)
    blank = Referent("", kind, age, nouns, is_plural=is_plural, is_answer=True)
    fitting = [p for p in news if p.kind in (kind, "unknown")] or news
    if kind == "person" and fitting and fitting[0].kind == "organisation":
        blank = replace(blank, kind="organisation")
    if turn.span:
        is_list = bool(re.search(r" and |、", turn.span))
        return replace(blank, text=_mid_sentence(turn.span), is_plural=is_plural or is_list)
    if fitting and kind != "time" and not _NO_ANSWER.search(turn.answer, 0, fitting[0].start):
        return replace(blank, text=_mid_sentence(fitting[0].text))
    return replace(blank, text=_description(turn.question, kind), is_described=True)


def _kind_asked(
    words: Sequence[Word], sought: Phrase | None, asked: Sequence[Phrase]
) -> Kind | None:
    asking = next((w.text for w in words if w.role == "asking" or w.text == "whoever"), "")
    if _KIND_ASKED.get(asking) == "person":
        has_verb = any(word.role == "verb" for word in words)
        if not has_verb and len(asked) == 1 and asked[0].kind == "unknown":
            return None  # "Who is Ingrid Solheim?" asks for a description
        is_trade = any(word.text in lexicon.DONE_BY_ORGANISATIONS for word in words)
        return "organisation" if is_trade else "person"
    if asking in _KIND_ASKED or not sought:
        return _KIND_ASKED.get(asking)
    if sought.head in lexicon.PERIODS or sought.head in ("date", "时候", "时间"):
        return "time"
    picks_one = asking in ("which", "what") or asking.startswith("哪")
    return kind_of_noun(sought.head) if picks_one and not sought.is_attribute else None


def _description(question: str, kind: Kind) -> str:
    if found := _CHINESE_WHO.fullmatch(question):
        return found[1] or found[2]
    if not (found := _WHO.fullmatch(question)):
        return ""
    if not found[1]:
        return found[2]
    if found[2].split()[0] in lexicon.BEFORE_BARE_VERB:
        return ""
    return f"the {'person who' if kind == 'person' else 'company that'} {found[2]}"


def _series(question: str, asked: Sequence[Phrase]) -> str:
    """The "Ann, Bob and Cy" that a later "they" means."""
    named = [phrase for phrase in asked if phrase.is_named]
    gaps = [question[one.end : other.start] for one, other in pairwise(named)]
    is_series = gaps and all(gap in (", ", ", and ", " and ", "、", "和") for gap in gaps)
    return question[named[0].start : named[-1].end] if is_series and gaps[-1] != ", " else ""


def _definitions(told: Sequence[Phrase]) -> dict[str, str]:
    """From "The Kestrel is a sea kayak", that "kestrel" is a "kayak"."""
    return {
        name_key(subject.text): complement.head
        for subject, complement in pairwise(told)
        if subject.after == complement.before and subject.after.text in lexicon.BE
    }


def _mid_sentence(text: str) -> str:
    return re.sub(r"^(?:The|An?) ", "the ", re.sub(r"(?i)^(?:in|at|by) ", "", text))
