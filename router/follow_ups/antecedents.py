"""Which referent a reference means."""

from collections.abc import Collection, Iterator, Sequence

from router.follow_ups.references import Reference
from router.follow_ups.referents import Referent
from router.grammar import lexicon
from router.grammar.phrases import Kind, is_chinese, kind_of_noun
from router.grammar.tagging import tag

# "She" can reach back over many turns. "It" could be anything, so it means something recent.
_OLDEST_THING = 1
_MOVING = frozenset({"get", "go", "went", "move", "moved", "travel", "drive"})
_THINGS: tuple[Kind, ...] = ("thing", "organisation", "unknown", "place")


def antecedent(reference: Reference, question: str, offered: Sequence[Referent]) -> Referent | None:
    said = {word.text for word in tag(question)}
    return next(_candidates(reference, said, offered), None)


def substituted(question: str, reference: Reference, referent: Referent) -> str:
    """The question with the referent's words in the place of the reference."""
    text, written = referent.text, question[reference.start : reference.end]
    if reference.sort == "owner":
        text = f"{text}的{written}" if is_chinese(written) else f"{written} of {text}"
    elif reference.sort == "there" and not is_chinese(written):
        text = _preposition_after(question[: reference.start]) + text
    elif reference.is_possessive:
        text += "'s"
    return question[: reference.start] + text + question[reference.end :]


def _preposition_after(opening: str) -> str:
    last = opening.lower().split()[-1:]
    if lexicon.PREPOSITIONS.intersection(last):
        return ""
    return "to " if _MOVING.intersection(last) else "in "


def _candidates(
    reference: Reference, said: Collection[str], offered: Sequence[Referent]
) -> Iterator[Referent]:
    recent = [referent for referent in offered if referent.age <= _OLDEST_THING]
    latest = [referent for referent in offered if not referent.age]
    match reference.sort:
        case "he":
            yield from _of_kind(offered, "person", "unknown", named=True)
            yield from _of_kind(recent, "person")
            # "Who makes deliveries?" sounded as if it asked for a company.
            yield from (e for e in _of_kind(latest, "organisation") if e.is_answer and not e.nouns)
        case "it":
            yield from _things(recent, said)
        case "they":
            yield from _groups(latest) or _groups(recent)
        case "there":
            yield from _of_kind(latest, "place")
            yield from _of_kind(recent, *_THINGS, named=True)
        case "that":
            yield from (each for each in offered if reference.noun in each.nouns)
            yield from _of_that_kind(reference.noun, recent, said)
        case "the":
            yield from (each for each in latest if each.is_named and reference.noun in each.nouns)
            if reference.noun in lexicon.STAND_INS:
                yield from _of_kind(latest, kind_of_noun(reference.noun), named=True)
        case "owner":
            yield from _of_kind(
                [each for each in latest if not each.is_answer], *_THINGS, "person", named=True
            )


def _of_kind(offered: Sequence[Referent], *kinds: Kind, named: bool = False) -> list[Referent]:
    return [each for each in offered if each.kind in kinds and (each.is_named or not named)]


def _things(offered: Sequence[Referent], said: Collection[str]) -> Iterator[Referent]:
    """After "Who makes the Kestrel?", "it" is the Kestrel, unless "it" was founded."""
    if "based" in said or not lexicon.SAID_OF_ORGANISATIONS.isdisjoint(said):
        yield from _of_kind([each for each in offered if not each.age], "organisation")
    things = [each for each in _of_kind(offered, *_THINGS) if not each.is_plural]
    # An answer is the new topic if the question chose it, as "which kayak" does.
    yield from sorted(things, key=lambda each: (each.age, each.is_answer and not each.nouns))


def _groups(offered: Sequence[Referent]) -> list[Referent]:
    """Several things, or else a company, or else whoever was named."""
    several = [each for each in offered if each.is_plural or each.kind == "organisation"]
    answers = [each for each in _of_kind(offered, "person") if each.is_answer]
    if answers and answers[0].is_described:
        return answers
    named = _of_kind(offered, "unknown", "person", "thing", named=True)
    return several or answers or [each for each in named if not each.text.startswith("the ")]


def _of_that_kind(
    noun: str, offered: Sequence[Referent], said: Collection[str]
) -> Iterator[Referent]:
    """For a noun that no turn has used, as in "that kayak" after a question about the Kestrel."""
    if noun in lexicon.PERIODS:
        yield from _of_kind(offered, "time")
    elif noun not in lexicon.WRITINGS:
        if (kind := kind_of_noun(noun)) != "thing":
            yield from _of_kind(offered, kind, named=True) or _of_kind(offered, "unknown")
        if kind != "person":
            yield from (each for each in _things(offered, said) if each.is_named and not each.age)
