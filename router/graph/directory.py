"""The nodes of the graph that people browse: things and pages, as one filter sees them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from core.models.entities.recognition import shipped_model
from core.records.passages import EntityType, Mention, Passage
from core.stores.entities import NamedDocument, Sighting, variant_key
from router.graph.alignment import Alignment, Merge, key_of
from router.search.aliases import Names

NodeType = EntityType | Literal["page"]

PAGE = "page:"
"""Starts a page's id, which goes on with its document's. No name's key has a colon."""

_POSSESSIVE = re.compile(r"['’]s?$")
_PAGE_ENDING = re.compile(
    r"(?:/(?:index|readme))?(?:\.(?:md|mdx|markdown|html?))?/?$", re.IGNORECASE
)


class Node(NamedTuple):
    id: str
    name: str
    type: NodeType | None
    passages: list[int]
    aliases: dict[str, tuple[str, Merge]]
    """By key: how each is written, and why it belongs here."""


class PageEdge(NamedTuple):
    source: str
    target: str
    """Both are documents' ids."""
    passage_id: int


class Directory:
    def __init__(self, documents: Mapping[str, NamedDocument], names: Names) -> None:
        self.documents = documents
        self._alignment = Alignment(documents, names, shipped_model().lexicon)
        self._settled = defaultdict[str, list[tuple[str, str, Merge]]](list)
        for (document_id, key), (full, why) in self._alignment.settled.items():
            self._settled[self._alignment.root(full)].append((document_id, key, why))
        variants, root = self._alignment.variants, self._alignment.root
        things = dict.fromkeys(root(key) for key, variant in variants.items() if variant.is_thing)
        counts = {id_: count for id_ in things if (count := len(self._passages(id_)))}
        ranked = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        self.things = {id_: counts[id_] for id_ in ranked}
        """Each one's count of passages, the most mentioned first."""

    def __contains__(self, id_: str) -> bool:
        return id_ in self.things or id_.startswith(PAGE)

    def listing(self, search: str, type_: NodeType | None) -> list[str]:
        """Pages are listed only when that type is asked for."""
        part = key_of(search).lstrip("@#")
        if type_ == "page":
            pages = (
                id_ for id_, each in self.documents.items() if part in key_of(each.title or id_)
            )
            return [PAGE + id_ for id_ in pages]
        variants, root = self._alignment.variants, self._alignment.root
        found = {root(key) for key in variants if part in key} if part else None
        ids = list(self.things) if found is None else [i for i in self.things if i in found]
        return [id_ for id_ in ids if variants[id_].type == type_] if type_ else ids

    def find(self, name: str) -> str | None:
        """By an id, or by any variant. A name that isn't listed is still found."""
        if name.startswith(PAGE):
            return name if name.removeprefix(PAGE) in self.documents else None
        key, variants = key_of(name), self._alignment.variants
        owner = key_of(_POSSESSIVE.sub("", name))
        for each in (key, owner, f"@{key}", f"#{key}"):
            if each in variants:
                return self._found(each)
        fitting = self._alignment.shortened_to(owner)
        return fitting.pop() if len(fitting) == 1 else None

    def node(self, id_: str) -> Node:
        if id_.startswith(PAGE):
            page = self.documents[document_id := id_.removeprefix(PAGE)]
            return Node(id_, page.title or document_id, "page", list(page.passages), {})
        variants, merges = self._alignment.variants, self._alignment.merges
        reasons = {key: why for _, key, why in self._settled.get(id_, ())}
        reasons |= {key: merges[key] for key in self._alignment.members(id_) if key != id_}
        aliases = {key: (variants[key].name, why) for key, why in sorted(reasons.items())}
        type_ = variants[id_].type if id_ in self.things else None
        return Node(id_, variants[id_].name, type_, list(self._passages(id_)), aliases)

    def namesakes(self, id_: str) -> list[str]:
        """What a short name could stand for, where its documents don't say."""
        fits = map(self._alignment.root, self._alignment.fits.get(id_, ()))
        return [each for each in dict.fromkeys(fits) if each in self.things]

    def resolve(self, document_id: str, key: str, name: str) -> str:
        """The id of what a document means by a name. It may be that of no listed thing."""
        key = variant_key(key, name)
        settled = self._alignment.settled.get((document_id, key))
        return self._alignment.root(settled[0] if settled else key)

    def mentioned(self, passage: Passage) -> Iterator[tuple[str, Mention]]:
        """Without the parts of longer names."""
        for mention in passage.analysis.mentions:
            if mention.probability or mention.kind == "subject":
                yield self.resolve(passage.document_id, mention.key, mention.name), mention

    def page(self, document_id: str) -> str:
        """A page about one thing is that thing."""
        subject = self.resolve(document_id, self.documents[document_id].subject, "")
        return subject if subject in self.things else PAGE + document_id

    def links(self, id_: str) -> list[PageEdge]:
        """Its authors' links, to and from the pages that are this node."""
        if id_.startswith(PAGE):
            return self._edges.get(id_.removeprefix(PAGE), [])
        pages = (each for each, _ in self._sightings(id_) if each in self._edges)
        return [
            e for each in dict.fromkeys(pages) if self.page(each) == id_ for e in self._edges[each]
        ]

    def linked_document(self, address: str) -> str | None:
        """Sites leave out a page's extension, or publish `.md` as `.html`."""
        return address if address in self.documents else self._by_address.get(_address(address))

    @cached_property
    def _by_address(self) -> dict[str, str]:
        return {_address(id_): id_ for id_ in self.documents}

    @cached_property
    def _edges(self) -> dict[str, list[PageEdge]]:
        edges = defaultdict(list)
        for source, document in self.documents.items():
            for passage_id, address in document.links:
                if (target := self.linked_document(address)) and target != source:
                    edges[source].append(edge := PageEdge(source, target, passage_id))
                    edges[target].append(edge)
        return dict(edges)

    def _found(self, key: str) -> str:
        """A variant that each of its documents settles in the same way leads there."""
        sightings = self._alignment.variants[key].sightings
        meant = {self.resolve(each, key, "") for each in sightings if sightings[each].probability}
        id_ = meant.pop() if len(meant) == 1 else self._alignment.root(key)
        titled = [each for each in sightings if self.documents[each].subject == key]
        return self.page(titled[0]) if id_ not in self.things and len(titled) == 1 else id_

    def _sightings(self, id_: str) -> Iterator[tuple[str, Sighting]]:
        variants, settled = self._alignment.variants, self._alignment.settled
        for key in self._alignment.members(id_):
            for document_id, sighting in variants[key].sightings.items():
                is_whole = sighting.probability or not variants[key].is_thing
                if is_whole and (document_id, key) not in settled:
                    yield document_id, sighting
        for document_id, key, _ in self._settled.get(id_, ()):
            yield document_id, variants[key].sightings[document_id]

    def _passages(self, id_: str) -> dict[int, None]:
        return {each: None for _, sighting in self._sightings(id_) for each in sighting.passages}


def _address(document_id: str) -> str:
    return _PAGE_ENDING.sub("", document_id, count=1)
