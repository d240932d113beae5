"""Which of a collection's names are things, and which of them are the same thing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import Literal, NamedTuple

from core.models.entities.lexicon import Lexicon
from core.records.passages import EntityType
from core.stores.entities import NamedDocument, Reason, Sighting, variant_key
from core.text.names import subject_of
from core.text.stated_aliases import abbreviates
from core.text.values import value_key
from router.graph.generic_names import Generic, generic_kind
from router.graph.short_forms import (
    Form,
    bare,
    is_distinctive,
    may_be_personal,
    short_forms,
    without_title,
)
from router.search.aliases import Names

AliasReason = Reason | Form | Literal["config", "spelling"]

# The mean probability that makes a name a thing, if one, two, three or more documents have it.
# Chosen on examples/corpus, the AWS guides and HotpotQA.
_THING_FROM = (0.7, 0.55, 0.5, 0.45)
# The same for a name that looks generic. Chosen on the CivicActions guidebook.
_GENERIC_FROM: dict[Generic, tuple[float, ...]] = {
    "word": (0.85, 0.75, 0.65, 0.6),
    "acronym": (0.8, 0.75, 0.65, 0.6),
    "compound": (0.9, 0.75, 0.65, 0.6),
    "phrase": (0.95, 0.8, 0.7, 0.65),
    "role": (inf, 0.9, 0.85, 0.8),
    "placeholder": (inf,),
}
_ABBREVIATED_FROM = 0.5  # what has an acronym of its own is likelier to be a thing
_RIVAL_FROM = 0.3
# About so many names can have acronyms of three letters before one fits by chance.
_NAMES_FOR_THREE_LETTERS = 100


class Merge(NamedTuple):
    reason: AliasReason
    passage_id: int | None = None
    """Of the statement, if there is one."""


@dataclass(slots=True)
class Variant:
    """One way of writing a name, in all the documents that have it."""

    sightings: dict[str, Sighting]
    name: str
    type: EntityType | None
    probability: float
    is_thing: bool
    is_sure: bool = False
    """It comes from a fact, or from before there was a model."""

    def reaches(self, thresholds: Sequence[float]) -> bool:
        judged = sum(each.probability > 0 for each in self.sightings.values())
        return self.is_sure or self.probability >= thresholds[min(judged, len(thresholds)) - 1]

    def short_forms(self, key: str) -> Iterator[tuple[str, Form | None]]:
        return short_forms(bare(key, self.type), self.name, self.type)


class Alignment:
    def __init__(
        self, documents: Mapping[str, NamedDocument], names: Names, lexicon: Lexicon
    ) -> None:
        self._documents, self._names, self._lexicon = documents, names, lexicon
        seen = defaultdict[str, dict[str, Sighting]](dict)
        for document_id, document in documents.items():
            for sighting in document.sightings:
                seen[sighting.key][document_id] = sighting
        self.variants = {key: _variant(sightings) for key, sightings in seen.items()}
        self.merges: dict[str, Merge] = {}
        """Why each variant that is wholly another's belongs to it."""
        self.settled: dict[tuple[str, str], tuple[str, Merge]] = {}
        """For a document and a variant that fits several things, the one that it means there."""
        self.fits: dict[str, list[str]] = {}
        """The things that such a variant could stand for."""
        self._roots: dict[str, str] = {}
        self._members: dict[str, list[str]] = {}
        self._doubt_generic()
        self._merge_configured()
        self._merge_stated()
        self._merge_qualified()
        self._merge_spellings()
        self._merge_short_forms()

    def root(self, key: str) -> str:
        return self._roots.get(key, key)

    def members(self, root: str) -> list[str]:
        return self._members.get(root) or [root]

    def shortened_to(self, short: str) -> set[str]:
        """The things that a short form fits, whether or not any document writes it."""
        return {
            self.root(key)
            for key, variant in self.variants.items()
            if variant.is_thing and short in key and not self._are_apart(short, self.root(key))
            if dict(variant.short_forms(key)).get(short)
        }

    def _generic_kind(self, variant: Variant) -> Generic | None:
        def is_known(word: str) -> bool:
            alone = self.variants.get(key_of(word))
            return alone is not None and len(alone.sightings) > len(variant.sightings)

        return generic_kind(variant.name, self._lexicon, is_known)

    def _doubt_generic(self) -> None:
        """Handbooks capitalise their roles, headings and buttons as they do names."""
        acronyms = []
        for variant in self.variants.values():
            if variant.is_thing and (kind := self._generic_kind(variant)):
                variant.is_thing = variant.reaches(_GENERIC_FROM[kind])
                if variant.is_thing and not variant.is_sure and kind == "acronym":
                    acronyms.append(variant)
        for acronym in acronyms:
            acronym.is_thing = not self._abbreviates_a_phrase(acronym)

    def _abbreviates_a_phrase(self, acronym: Variant) -> bool:
        """As PDR does Personal Development Review, in a document that has both."""
        initial = acronym.name[0]
        spelt_out = [
            self.variants[each.key]
            for document_id in acronym.sightings
            for each in self._documents[document_id].sightings
            if each.name[:1] == initial and " " in each.key and abbreviates(acronym.name, each.name)
        ]
        return bool(spelt_out) and all(
            not full.is_thing and self._generic_kind(full) == "phrase" for full in spelt_out
        )

    def _merge(self, key: str, into: str, why: Merge) -> None:
        old, new = self.root(key), self.root(into)
        if old != new and not self._are_apart(old, new):
            self.merges[old] = self.merges.get(key, why) if old == key else why
            self._roots |= dict.fromkeys(self.members(old), new)
            self._members[new] = [*self.members(new), *self._members.pop(old, [old])]

    def _are_apart(self, one: str, other: str) -> bool:
        return any(
            self._names.are_apart(a.lstrip("@#"), b.lstrip("@#"))
            for a in self.members(one)
            for b in self.members(other)
        )

    def _merge_configured(self) -> None:
        for group in self._names.configured:
            keys = {key_of(name): name for name in group}
            if known := [key for key in keys if key in self.variants]:
                for key, name in keys.items():
                    self.variants.setdefault(key, Variant({}, name, None, 0, False)).is_thing = True
                    self._merge(key, known[0], Merge("config"))

    def _merge_stated(self) -> None:
        """An alias that is given to two things identifies each only in its own document."""
        claims = defaultdict(list)
        for document_id, document in self._documents.items():
            for stated in document.aliases:
                alias, name = key_of(stated.alias), key_of(stated.name)
                if alias != name and alias in self.variants and name in self.variants:
                    why = Merge(stated.reason, stated.passage_id)
                    claims[alias].append((document_id, name, why))
        for alias, made in claims.items():
            if len({self.root(bare(name, self.variants[name].type)) for _, name, _ in made}) == 1:
                for _, name, why in made:
                    full = self.variants[name]
                    full.is_thing |= (
                        why.reason != "text"
                        or full.probability >= _ABBREVIATED_FROM
                        or not self._generic_kind(full)
                    )
                    self._merge(alias, name, why)
                continue
            self.fits[alias] = sorted({name for _, name, _ in made})
            rivals = Counter(document_id for document_id, _ in {each[:2] for each in made})
            for document_id, name, why in made:
                if rivals[document_id] == 1 and not self._are_apart(alias, self.root(name)):
                    self.settled[document_id, alias] = name, why

    def _merge_qualified(self) -> None:
        """A row may be called "Acme (艾克米)". But "Petrel (old)" isn't "Petrel (new)"."""
        qualified = defaultdict(list)
        for key, variant in self.variants.items():
            if variant.name.endswith((")", "）")):
                qualified[key_of(subject_of(variant.name))].append(key)
        for name, keys in qualified.items():
            if name in self.variants and self.variants[name].is_thing:
                for key in keys:
                    if len(keys) == 1 or self.root(key.removeprefix(f"{name} ")) == self.root(name):
                        self._merge(key, name, Merge("spelling"))

    def _merge_spellings(self) -> None:
        """But Acme Ltd and Acme GmbH are two companies."""
        longer = defaultdict(list)
        for key, variant in self.variants.items():
            if " " in key and variant.is_thing and (short := bare(key, variant.type)) != key:
                longer[short].append(key)
        for short, keys in longer.items():
            if not (plain := self.variants.get(short)) or plain.type == "place":
                continue
            for key in keys:
                variant = self.variants[key]
                if variant.type == "person":
                    self._merge(key, short, Merge("spelling"))
                    plain.is_thing = True
                elif len(keys) == 1 and (plain.type != "person" or " " in short):
                    self._merge(short, key, Merge("spelling"))

    def _merge_short_forms(self) -> None:
        written = {without_title(key) if " " in key else key for key in self.variants}
        offers, acronyms = defaultdict[str, dict[str, Form | None]](dict), Counter[int]()
        for key, variant in self.variants.items():
            if variant.probability >= _RIVAL_FROM and " " in key:
                for short, form in variant.short_forms(key):
                    if form == "acronym":
                        acronyms[len(short)] += 1
                    if short in written:
                        offers[short][key] = form if variant.is_thing else None
        subjects = {document.subject for document in self._documents.values()}
        # The longest first, so that "P. Ekdahl" is no longer a rival when "Ekdahl" is judged.
        shorts = (key for key in self.variants if without_title(key) in offers)
        for key in sorted(shorts, key=lambda key: (-len(key), key)):
            if key in self.merges or key in self.fits or not self.variants[key].probability:
                continue
            fitting = dict(self._fitting(key, offers[without_title(key)]))
            roots = {self.root(full) for full in fitting}
            full, form = max(fitting.items(), key=lambda fit: bool(fit[1]), default=("", None))
            by_chance = form == "acronym" and (
                acronyms[len(key)] > _NAMES_FOR_THREE_LETTERS * 26 ** (len(key) - 3)
            )
            is_plain = key not in subjects and not by_chance
            if form and len(roots) == 1 and is_plain and self._is_distinctive(key, form):
                self._merge(key, full, Merge(form))
            elif form:
                self._settle(key, fitting)

    def _fitting(
        self, key: str, offers: Mapping[str, Form | None]
    ) -> Iterator[tuple[str, Form | None]]:
        short = self.variants[key]
        for full, form in offers.items():
            is_personal = form in ("first name", "surname", "initial")
            if key != without_title(key) and not is_personal:
                continue
            if form == "acronym" and not short.name.isupper():
                continue
            if self.root(full) != self.root(key) and not self._are_apart(key, self.root(full)):
                yield full, form

    def _is_distinctive(self, key: str, form: Form) -> bool:
        short = self.variants[key]
        if form == "short name" and short.type in ("place", "product"):
            return False
        if short.type == "place" and short.is_thing and len(short.sightings) > 1:
            return False
        return is_distinctive(short.name, form, self._lexicon)

    def _settle(self, key: str, fitting: Mapping[str, Form | None]) -> None:
        """Where its document has just one of the names that it fits."""
        sightings = self.variants[key].sightings
        present = defaultdict[str, dict[str, tuple[str, Form | None]]](dict)
        for full, form in fitting.items():
            for document_id in sightings.keys() & self.variants[full].sightings.keys():
                present[document_id][self.root(full)] = full, form
        for document_id, found in present.items():
            (full, form), *others = found.values()
            if form and not others and self._may_mean(sightings[document_id], form):
                self.settled[document_id, key] = full, Merge(form)
        likeliest = max(sightings.values(), key=lambda each: each.probability)
        forms = {form for form in set(fitting.values()) if form and self._may_mean(likeliest, form)}
        self.fits[key] = sorted(full for full, form in fitting.items() if form in forms)

    def _may_mean(self, short: Sighting, form: Form) -> bool:
        if not short.probability:
            return False
        if form == "acronym" or self._is_distinctive(short.key, form):
            return True
        is_person = form != "short name" and short.type == "person"
        return is_person and may_be_personal(short.name, self._lexicon)


def key_of(name: str) -> str:
    return variant_key(value_key(name), name)


def _variant(sightings: dict[str, Sighting]) -> Variant:
    """A probability of 0 is that of a part of a longer name, and says nothing of the part."""
    votes: dict[EntityType, float] = {}
    spellings: dict[str, float] = {}
    judged, is_sure = 0, False
    for _, name, type_, probability, _ in sightings.values():
        spellings[name] = spellings.get(name, 0) + probability
        judged += probability > 0
        if type_:
            votes[type_] = votes.get(type_, 0) + probability
        else:
            is_sure |= probability == 1
    mean = sum(spellings.values()) / (judged or 1)
    likeliest = max(votes, key=votes.__getitem__) if votes else None
    name = max(spellings, key=spellings.__getitem__)
    variant = Variant(sightings, name, likeliest, mean, False, is_sure)
    variant.is_thing = variant.reaches(_THING_FROM)
    return variant
