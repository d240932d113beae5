"""Splits a many-sided question into parts that can be answered apart, by rule."""

import re
from collections.abc import Sequence

from core.text.terms import terms, words
from router.follow_ups import fragments
from router.follow_ups.antecedents import antecedent
from router.follow_ups.bare_questions import is_bare
from router.follow_ups.references import references
from router.follow_ups.referents import LONGEST_SENTENCE, Turn, referents
from router.follow_ups.rules import resolve
from router.grammar import lexicon
from router.grammar.fillers import END_MARKS, without_filler
from router.grammar.phrases import is_chinese, noun_phrases
from router.grammar.tagging import at, tag
from router.parts import lists
from router.parts.asking import asks, is_joint, opens_question
from router.parts.clauses import clauses, with_lead
from router.parts.series import distributed

_PARTS_LOOKED_BACK = 2
_SEQUEL = re.compile(r"\b(?:afterwards|as a result|since then)\b|后来|之后|然后|前后")


def split(question: str) -> list[str]:
    """Questions that each stand alone, or `[question]` if it is simple, joint or a chain."""
    parts: list[str] = []
    earlier: list[str] = []
    for item in lists.marked_items(question) or lists.sentences(question):
        if len(item) > LONGEST_SENTENCE:
            parts.append(item)
            continue
        lead, asked = with_lead(without_filler(item))
        for clause in clauses(without_filler(asked)):
            alone = _freed(clause, earlier[-_PARTS_LOOKED_BACK:]) if earlier else clause
            if alone is None or not _has_topic(lead + alone):
                return [question]
            earlier.append(lead + alone)
            parts += [_finished(lead, part) for part in distributed(alone)]
    distinct = list(dict.fromkeys(parts))
    return distinct if len(distinct) > 1 else [question]


def _freed(clause: str, earlier: Sequence[str]) -> str | None:
    """With what it takes from earlier parts written out. None if that includes an answer."""
    offered = referents([Turn.read(part, None) for part in earlier])
    for reference in references(clause):
        referent = antecedent(reference, clause, offered)
        is_unresolved = not referent and not reference.is_tentative
        if is_unresolved or (referent and referent.is_answer):
            return None
    alone = resolve(clause, [(part, None) for part in earlier], lambda _: ())
    return None if _goes_on(clause) or fragments.fragment(alone) else alone


def _goes_on(clause: str) -> bool:
    """As "why?", "list them", "which is lighter?" and "what changed afterwards?" do."""
    about = [p for p in noun_phrases(clause) if p.is_topical and not p.is_attribute]
    if is_joint(clause):
        return len(about) < 2 or "both" in words(clause)
    only_restates = at(tag(clause), 0).text in lexicon.REQUESTS and not about
    return only_restates or is_bare(clause) or bool(_SEQUEL.search(clause))


def _has_topic(part: str) -> bool:
    if is_chinese(part) and len(terms(part)) > 1:
        return True
    is_personal = not {"i", "we"}.isdisjoint(words(part))
    return is_personal or any(
        phrase.kind != "number" and (phrase.is_named or not phrase.is_attribute)
        for phrase in noun_phrases(part)
    )


def _finished(lead: str, part: str) -> str:
    """With a capital and a question mark, as if it had been asked alone."""
    is_request = at(tag(part), 0).text in lexicon.REQUESTS | {"please", "请"}
    if asks(part) and not is_request and not part.endswith(tuple(END_MARKS)):
        part += "？" if is_chinese(part) else "?"
    if opens_question(part) and lead.rstrip()[-1:] in ("", ".", "!"):
        part = part[0].upper() + part[1:]
    return lead + part
