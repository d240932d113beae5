"""Which names are one thing's and which are not: as the user states it, and as they are written."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator, Field

from core.records.passages import IN_HEADING, Mention, Passage
from core.stores.catalog import TermCount
from core.stores.entities import StatedAlias
from core.text.names import name_key
from core.text.terms import phrase, terms
from core.validation import Strict, Text

_MARK = "="  # no word starts with it
PERSONAL_TITLES = frozenset(
    {"dr", "mr", "mrs", "ms", "miss", "mx", "prof", "professor", "sir", "dame"}
)
_LONGEST_PERSONAL_NAME = 3


def _searchable(name: str) -> str:
    if not terms(name):
        raise ValueError(f"{name!r} has no word that can be searched for")
    return name


_Group = Annotated[list[Annotated[Text, AfterValidator(_searchable)]], Field(min_length=2)]


class NameSettings(Strict):
    """What the documents don't show about names. See docs/graph.md."""

    aliases: list[_Group] = []
    """Each list holds the names of one thing, such as `[["Robert Tan", "Bob Tan"]]`."""
    distinct: list[_Group] = []
    """Each list holds names that look alike and belong to different things, such as `[["Quillon
    Surveying", "Quillon Bakery"]]`."""


class _Spelling(NamedTuple):
    name: str
    phrase: str
    terms: frozenset[str]
    shared_term: str
    exactly: re.Pattern[str] | None = None
    """For one such as @sunny or IN, which would otherwise be found in ordinary words."""


class Names:
    """Gives each group of aliases a term of its own, as if it had been indexed with them.

    Nothing is stored, so a change of settings needs no reindex.
    """

    def __init__(self, settings: NameSettings | None = None) -> None:
        settings = settings or NameSettings()
        self._groups = {
            f"{_MARK}{number}": [
                _Spelling(name, phrase(name), frozenset(terms(name)), f"{_MARK}{number}")
                for name in group
            ]
            for number, group in enumerate(settings.aliases)
        }
        self._by_term = _by_term(self._groups)
        self._adopted = frozenset[str]()
        """The groups' own names, where a document and not the config gave them aliases."""
        self.configured = settings.aliases
        self.as_configured = self
        self._apart = {
            (name_key(one), name_key(other))
            for group in settings.distinct
            for one in group
            for other in group
            if name_key(one) != name_key(other)
        }

    def adopting(self, stated: Iterable[StatedAlias], question: str) -> Self:
        """With a group for each name in the question that the documents give other names."""
        owners, groups = defaultdict(set), defaultdict[str, dict[str, None]](dict)
        for each in (every := sorted(stated)):
            owners[name_key(each.alias)].add(name_key(each.name))
        for each in every:
            alias, name = name_key(each.alias), name_key(each.name)
            is_ruled = (
                self.aliases_of(alias) or self.aliases_of(name) or self.are_apart(alias, name)
            )
            if len(owners[alias]) == 1 and not is_ruled and terms(each.alias) and terms(each.name):
                groups[name] |= dict.fromkeys((each.name, each.alias))
        new = {
            _MARK + key: spellings
            for key, names in groups.items()
            if (spellings := [_found_spelling(name, _MARK + key) for name in names])
            if any(_is_written(each, question, phrase(question)) for each in spellings)
        }
        wider = copy(self)
        wider._groups = self._groups | new
        wider._by_term = _by_term(wider._groups)
        wider._adopted = self._adopted | {group[0].name for group in new.values()}
        return wider

    def question_terms(self, text: str) -> list[str]:
        """With a group's term in place of the words of any of its names."""
        found = terms(text)
        for spelling in list(self._written_in(text, found)):
            # "Hanlu Metalworks" must go on finding "Hanlu".
            spent = () if spelling.name in self._adopted else spelling.terms
            found = [term for term in found if term not in spent] + [spelling.shared_term]
        return found

    def groups_in(self, text: str) -> list[list[str]]:
        """All the names of each thing that the text mentions. No model could know them."""
        found = dict.fromkeys(each.shared_term for each in self._written_in(text, terms(text)))
        return [[spelling.name for spelling in self._groups[term]] for term in found]

    def marked(self, passage: Passage) -> Passage:
        """With a group's term wherever one of its names stands."""
        analysis = passage.analysis
        if self._by_term.keys().isdisjoint(analysis.term_counts):
            return passage
        places = [(IN_HEADING, passage.caption, analysis.heading_terms)]
        places += [
            (n, passage.text[s.start : s.end], s.terms) for n, s in enumerate(analysis.sentences)
        ]
        mentions = [
            Mention(spelling.shared_term, spelling.name, "name", place)
            for place, text, held in places
            for spelling in self._written_in(text, held)
        ]
        heading_terms, *sentence_terms = (
            (*held, *(m.key for m in mentions if m.sentence == place)) for place, _, held in places
        )
        sentences = zip(analysis.sentences, sentence_terms, strict=True)
        analysis = replace(
            analysis,
            heading_terms=heading_terms,
            sentences=tuple(sentence._replace(terms=held) for sentence, held in sentences),
            mentions=(*analysis.mentions, *mentions),
            term_counts={**analysis.term_counts, **Counter(mention.key for mention in mentions)},
        )
        return replace(passage, analysis=analysis)

    def indexed_terms(self, terms_: Set[str]) -> dict[str, set[str]]:
        """What the stores know each group's term among these as."""
        return {
            term: {each for spelling in self._groups[term] for each in spelling.terms}
            for term in self._groups.keys() & terms_
        }

    def count(self, term: str, counts: Mapping[str, TermCount]) -> TermCount:
        """A name is taken to be as common as its rarest word."""
        total = sum(min(counts[t].passages for t in name.terms) for name in self._groups[term])
        return TermCount(total, total)

    def weights(self, query: Mapping[str, float]) -> Mapping[str, float]:
        """A query in the stores' terms, in which each of a group's names weighs the same."""
        if self._groups.keys().isdisjoint(query):
            return query
        plain = {term: weight for term, weight in query.items() if term not in self._groups}
        for term, weight in query.items():
            for spelling in self._groups.get(term, ()):
                plain |= {
                    t: max(plain.get(t, 0), weight / len(spelling.terms)) for t in spelling.terms
                }
        return plain

    def aliases_of(self, key: str) -> list[str]:
        """As the config has them."""
        groups = ([*map(name_key, group)] for group in self.configured)
        return [other for group in groups if key in group for other in group if other != key]

    def are_apart(self, one: str, other: str) -> bool:
        return (one, other) in self._apart

    def differ(self, ones: Iterable[str], others: Iterable[str]) -> bool:
        """Both sides have names, and none on one side can be the same as one on the other."""
        pairs = [(one, other) for one in ones for other in others]
        return bool(pairs) and all(pair in self._apart or _namesakes(*pair) for pair in pairs)

    def rivals(self, ones: Iterable[str], others: Iterable[str]) -> dict[str, set[str]]:
        """For each of the first keys that looks like a different thing's, those others."""
        by_surname, found = defaultdict(list), defaultdict(set)
        for other in others:
            by_surname[other.rpartition(" ")[2]].append(other)
        for one in ones:
            for other in by_surname.get(one.rpartition(" ")[2], ()):
                if one != other and _namesakes(one, other):
                    found[one].add(other)
        for one, other in self._apart:
            found[one].add(other)
        return dict(found)

    def _written_in(self, text: str, held: Iterable[str]) -> Iterator[_Spelling]:
        possible = [
            spelling for term in dict.fromkeys(held) for spelling in self._by_term.get(term, ())
        ]
        written = phrase(text) if possible else ""
        return (spelling for spelling in possible if _is_written(spelling, text, written))


def _by_term(groups: Mapping[str, list[_Spelling]]) -> dict[str, list[_Spelling]]:
    found: dict[str, list[_Spelling]] = {}
    for spelling in (spelling for group in groups.values() for spelling in group):
        found.setdefault(max(spelling.terms), []).append(spelling)
    return found


def _found_spelling(name: str, shared_term: str) -> _Spelling:
    spelling = _Spelling(name, phrase(name), frozenset(terms(name)), shared_term)
    if not (name.startswith("@") or (name.isalpha() and name.lower() != name)):
        return spelling
    flags = re.ASCII | (re.IGNORECASE if name.startswith("@") else re.NOFLAG)
    return spelling._replace(exactly=re.compile(rf"(?<!\w){re.escape(name)}(?!\w)", flags))


def _is_written(spelling: _Spelling, text: str, as_phrase: str) -> bool:
    return bool(spelling.exactly.search(text)) if spelling.exactly else spelling.phrase in as_phrase


def may_have_namesakes(key: str) -> bool:
    return 0 < len(_given_names(key)) < _LONGEST_PERSONAL_NAME


def _given_names(key: str) -> list[str]:
    return [word for word in key.split()[:-1] if word not in PERSONAL_TITLES]


@lru_cache(maxsize=20_000)
def _namesakes(one: str, other: str) -> bool:
    """Jane Smith and John Smith. But J. Smith, Dr Smith and Smith could be either."""
    pairs = product(_given_names(one), _given_names(other))
    return (
        one.split()[-1] == other.split()[-1]
        and may_have_namesakes(one)
        and may_have_namesakes(other)
        and not any(a.startswith(b) or b.startswith(a) for a, b in pairs)
    )
