"""The shorter ways in which a name may be written, and which of those can be trusted."""

from collections.abc import Iterator
from typing import Literal

from core.models.entities.lexicon import UNKNOWN, Lexicon
from core.records.passages import EntityType
from core.text.names import name_key
from core.text.terms import HAN_RUN, STOPWORDS
from router.search.aliases import PERSONAL_TITLES

Form = Literal["first name", "surname", "initial", "short name", "acronym"]

_LEGAL_FORMS = frozenset(
    {"ltd", "limited", "inc", "llc", "llp", "plc", "gmbh", "ag", "corp", "corporation", "co"}
)
_NAMES_OF_THEIR_OWN = frozenset({"place", "organisation", "product", "nationality", "time"})
_ACRONYM_LENGTHS = range(3, 7)  # two initials fit too many names


def bare(key: str, type_: EntityType | None) -> str:
    """Without a person's title, a company's legal form, or the word "Project"."""
    words = key.split()
    if len(words) > 2 and type_ == "person" and words[0] in PERSONAL_TITLES:
        return " ".join(words[1:])
    if len(words) > 1 and words[-1] in _LEGAL_FORMS:
        return " ".join(words[:-1])
    return words[1] if len(words) == 2 and words[0] == "project" else key


def short_forms(key: str, name: str, type_: EntityType | None) -> Iterator[tuple[str, Form | None]]:
    """A form of None only makes that key ambiguous: the Bittern Long isn't the Bittern."""
    if len(words := key.split()) < 2 or type_ == "identifier":
        return
    if "-" in name and type_ == "person":  # Drury-Oyelaran is one surname
        words = [each for word in name.split() if (each := name_key(word)) and each in key]
    if HAN_RUN.match(key):
        if type_ == "person" and len(words) == 3:
            yield " ".join(words[1:]), "first name"
        elif type_ == "organisation" and len(words) > 3:
            yield " ".join(words[:2]), "short name"
    elif type_ == "person":
        if len(words) > 1 and words[0] not in PERSONAL_TITLES and len(words[0]) > 1:
            yield from _personal(words)
    else:
        yield words[0], "short name" if type_ == "organisation" else None
        if type_ == "organisation" and len(words) > 2:
            yield " ".join(words[:2]), "short name"
        if len(words) >= _ACRONYM_LENGTHS.start:
            yield from ((acronym, "acronym") for acronym in _acronyms(words))


def without_title(key: str) -> str:
    """Dr Voss is whoever Voss is."""
    title, _, rest = key.partition(" ")
    return rest if rest and title in PERSONAL_TITLES else key


def is_distinctive(name: str, form: Form, lexicon: Lexicon) -> bool:
    """Paris and Hill mean something else too, so only their own document can settle them."""
    words = [word for word in name.split() if word.lower().strip(".") not in PERSONAL_TITLES]
    if len(words) != 1:
        return form != "short name" or any(is_distinctive(w, form, lexicon) for w in words)
    class_, case = lexicon.word_class(words[0]), lexicon.usual_case(words[0])
    if form in ("acronym", "short name"):
        return class_ == case == UNKNOWN
    return class_ not in _NAMES_OF_THEIR_OWN and case not in ("0", "1", "2")


def may_be_personal(name: str, lexicon: Lexicon) -> bool:
    return lexicon.word_class(name) not in ("role", "nationality", "time", "function")


def _acronyms(words: list[str]) -> set[str]:
    weighty = [word for word in words if word not in STOPWORDS]
    initials = ("".join([word[0] for word in each]) for each in (words, weighty))
    return {each for each in initials if len(each) in _ACRONYM_LENGTHS and each.isalpha()}


def _personal(words: list[str]) -> Iterator[tuple[str, Form]]:
    yield words[0], "first name"
    if "of" in words:  # William of Apulia
        return
    for surname in {words[-1], " ".join(words[1:])}:
        yield surname, "surname"
        yield f"{words[0][0]} {surname}", "initial"
    if len(words) > 2:
        yield f"{words[0]} {words[-1]}", "short name"
