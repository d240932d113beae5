"""Resolves a follow-up against earlier turns, by rule.

To rewrite a question that stood alone is worse than to miss one that didn't, so every doubt
leaves the question as it is.
"""

from collections.abc import Callable, Collection, Sequence

from router.follow_ups import fragments
from router.follow_ups.antecedents import antecedent, substituted
from router.follow_ups.bare_questions import asked_again, is_bare
from router.follow_ups.references import Reference, references
from router.follow_ups.referents import LONGEST_SENTENCE, Referent, Turn, referents
from router.grammar.fillers import without_filler

_TURNS_LOOKED_UP = 4


def resolve(
    question: str,
    turns: Sequence[tuple[str, str | None]],
    known_names: Callable[[str], Collection[str]],
) -> str:
    """A question that stands alone: `question` itself, if it already does.

    `turns` are the earlier questions, as resolved, with their answers, oldest first.
    `known_names` gives the keys of the entities that a text names, and is called once at most.
    """
    if not turns or len(question) > LONGEST_SENTENCE:
        return question
    history = [Turn.read(*turn) for turn in turns]
    if is_bare(question):
        return asked_again(question, history[-1]) or question
    text, new = without_filler(question), fragments.fragment(question)
    pointing = references(new or text)
    if not new and not pointing:
        return question
    known = known_names("\n".join([new, *(turn.question for turn in history[-_TURNS_LOOKED_UP:])]))
    if new and all(reference.is_tentative for reference in pointing):
        return fragments.completed(new, history[-1], known) or question
    named = _with_antecedents(text, referents(history, known))
    return question if named == text else named


def _with_antecedents(question: str, offered: Sequence[Referent]) -> str:
    """Names each referent once: a second "she" then has its antecedent in the question."""
    meant: dict[str, tuple[Reference, Referent]] = {}
    for reference in references(question):
        if (referent := antecedent(reference, question, offered)) and referent.text:
            meant.setdefault(referent.text, (reference, referent))
    for reference, referent in reversed(meant.values()):
        question = substituted(question, reference, referent)
    return question
