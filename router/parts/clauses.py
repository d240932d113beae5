"""Questions that are joined in one sentence: "Who makes it and how much does it weigh?"."""

import re
from collections.abc import Sequence

from core.text.sentences import sentence_spans
from router.follow_ups.references import references
from router.grammar import lexicon
from router.grammar.fillers import without_filler
from router.grammar.phrases import Phrase, is_chinese, noun_phrases
from router.grammar.tagging import Word, at, tag
from router.parts.asking import INDIRECT, asks, opens_question

_LINK = re.compile(r"(?:,? and|,? plus|, also|,)(?: also| then)?,? (?=[a-z])")
_ADVERB = r"(?:when|where|why|how)"
_ADVERBS = re.compile(rf"(?i)((?:{_ADVERB}, )*{_ADVERB},? and {_ADVERB}) (\w+) (.+)")
_ATTRIBUTE = r"the(?: [a-z]+){1,3} (?:of|for)(?: the)?(?: [A-Z][\w-]*){1,4}"
_TWO_ATTRIBUTES = re.compile(
    rf"([Ww]hat|[Ww]ho) (is|are|was|were) ({_ATTRIBUTE}),? and ({_ATTRIBUTE})\??"
)
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”')


def with_lead(text: str) -> tuple[str, str]:
    """What sets the scene, and the question proper: "For the Kestrel, " and "what is …"."""
    start = next((start for start, end in sentence_spans(text) if asks(text[start:end])), 0)
    if is_chinese(text):
        pieces = re.finditer("[^，：,]+", text[start:])
        start += next((piece.start() for piece in pieces if asks(piece[0])), 0)
    elif not opens_question(without_filler(text[start:])):
        breaks = (start + found.end() for found in re.finditer("[,:] ", text[start:]))
        start = next((place for place in breaks if opens_question(text[place:])), start)
    if frame := INDIRECT.match(text, start):
        start = frame.end()
    return text[:start], text[start:]


def clauses(question: str) -> list[str]:
    if is_chinese(question):
        return _chinese_clauses(question)
    if at(tag(question), 0).role != "asking" and not opens_question(question):
        return [question]
    if found := _TWO_ATTRIBUTES.fullmatch(question):
        verb = "is" if found[2] in ("is", "are") else "was"
        return [f"{found[1]} {verb} {attribute}" for attribute in (found[3], found[4])]
    if (found := _ADVERBS.fullmatch(question)) and found[2].lower() in lexicon.AUXILIARIES:
        return [f"{adverb} {found[2]} {found[3]}" for adverb in re.split(",? and |, ", found[1])]
    pieces, start = [], 0
    for link in _links(question):
        pieces.append(question[start : link.start()])
        start = link.end()
    return _with_shared_owner([*pieces, question[start:]])


def _links(question: str) -> list[re.Match[str]]:
    unquoted = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), question)
    found: list[re.Match[str]] = []
    for link in _LINK.finditer(unquoted):
        left = tag(question[found[-1].end() if found else 0 : link.start()])
        if _is_whole(left) and _opens_clause(tag(question[link.end() :]), left, link[0]):
            found.append(link)
    while found and found[-1][0] == ", ":  # a comma joins questions only in a list that "and" ends
        found.pop()
    return found


def _is_whole(clause: Sequence[Word]) -> bool:
    return any(word.role in ("auxiliary", "verb") for word in clause)


def _opens_clause(right: Sequence[Word], left: Sequence[Word], link: str) -> bool:
    if at(right, 0).role == "preposition" and at(right, 1).role == "asking":
        right = right[1:]
    if at(right, 0).role == "auxiliary":
        return _has_own_subject(right, left)
    if at(right, 0).role == "asking":
        return _is_whole(right) and not _only_describes(right, left, link)
    return at(right, 0).text in lexicon.REQUESTS and left[0].text in lexicon.REQUESTS | {"please"}


def _has_own_subject(right: Sequence[Word], left: Sequence[Word]) -> bool:
    """Unlike the end of "Which trustee is a solicitor and is the chair?"."""
    second = at(right, 1)
    is_inverted = left[0].role == "auxiliary" or right[0].text in ("do", "does", "did")
    is_noun = second.role in ("determiner", "name")
    return second.role == "pronoun" or second.text == "there" or (is_noun and is_inverted)


def _only_describes(right: Sequence[Word], left: Sequence[Word], link: str) -> bool:
    """As the end of "Where is the engineer who built it and who left in May?" does."""
    first, second = right[0], at(right, 1)
    follows_relative = any(word.text in lexicon.RELATIVES for word in left[3:])
    is_aside = first.text == "whose" or (
        link == ", " and first.text == "which" and second.role != "noun"
    )
    has_object = at(left, 1).role in ("auxiliary", "determiner")
    is_indirect = has_object and second.role in ("pronoun", "determiner")
    return (first.text in lexicon.RELATIVES and follows_relative) or is_aside or is_indirect


def _with_shared_owner(pieces: list[str]) -> list[str]:
    """In "What is the price and who is the maker of X?", the price is X's too."""
    if not (owner := re.search(r" of .+", pieces[-1])):
        return pieces
    return [piece + owner[0] if _lacks_owner(piece) else piece for piece in pieces]


def _lacks_owner(piece: str) -> bool:
    return any(reference.sort == "owner" for reference in references(f"{piece}?"))


def _chinese_clauses(question: str) -> list[str]:
    """Chinese leaves out a subject that goes on from the clause before, so it is put back."""
    first, *rest = pieces = [without_filler(piece) for piece in re.split("[，,]", question)]
    if not all("吗" in p or any(word.role == "asking" for word in tag(p)) for p in pieces):
        return [question]
    subject, found = _chinese_subject(first), [first]
    for piece in rest:
        own = _chinese_subject(piece)
        is_parallel = own and subject and own.after.text == subject.after.text
        if references(piece) or is_parallel or (own and (own.is_named or own.after.text == "的")):
            found.append(piece)
        elif subject and "谁" not in first and not own:  # after 谁, the subject may be the answer
            found.append(subject.text + piece)
        else:
            return [question]
    return found


def _chinese_subject(clause: str) -> Phrase | None:
    """The phrase that opens the clause, if it is plain where it ends."""
    first = next(iter(noun_phrases(clause)), None)
    if not first or first.start or not first.is_topical:
        return None
    ends_plainly = first.after.role == "asking" or first.after.text in tuple("的是在有由")
    return first if ends_plainly else None
