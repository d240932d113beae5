"""Bridges: a name or rare word that a sentence of one passage shares with a sentence of another."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from core.records.passages import IN_HEADING
from core.text.acronyms import implied_acronyms, written_acronyms
from core.text.spellings import further_terms
from router.graph.paths.anchors import Anchor
from router.graph.paths.contexts import IS_NAME
from router.graph.paths.labels import labels
from router.graph.paths.sharing import Sharing
from router.search.arrays import ABSENT, Bools, Floats, Ints, ranks, stacked
from router.search.matching import Match, as_mask
from router.search.question import name_terms

_LEAST_REMAINDER = 0.15
_LEAST_PROMISE = 0.17  # below this: ordinary words, in sentences that the question isn't about
_ANCHORS_TRIED = 6
_SENTENCES_TRIED = 2
_KEY_LENGTH = 3  # terms at a sentence's start: a row's first cell, or a glossary's headword


class BridgeFeatures(NamedTuple):
    is_entity: Bools
    rarity: Floats
    exclusive: Floats
    name_share: Floats
    is_number: Bools
    focus: Floats
    source_covered: Floats
    source_is_row: Bools
    opens_source: Bools
    source_label: Floats
    target_label: Floats
    gain: Floats
    own_gain: Floats
    covered: Floats
    target_focus: Floats
    target_is_row: Bools
    opens_target: Bools
    in_target_heading: Bools
    is_target_title: Bools
    passages_covered: Floats
    target_sentences: Floats
    shared_names: Floats
    source_dense_gap: Floats
    target_dense_gap: Floats
    same_document: Bools


class Bridge(NamedTuple):
    anchor: Anchor
    target_sentence: int
    covered: int
    """The question's terms that the path's sentences cover, up to and with the target's."""
    probability: float
    """That both sentences are evidence."""

    def name(self, source: Match) -> str:
        """As the source writes it."""
        passage, key = source.passage, self.anchor.key
        for mention in passage.analysis.mentions if not key[0].isalnum() else ():
            if key in (
                mention.key,
                *written_acronyms(mention.name),
                *implied_acronyms(mention.name),
            ):
                return mention.name
        wanted = set(name_terms(key)) if self.anchor.is_entity else {key}
        held = min((source.names_by_term.get(term, []) for term in wanted), key=len, default=[])
        holding = [m for m in held or passage.analysis.mentions if wanted <= _spelled(m.name)]
        if wanted and holding:  # the whole of "OPS-77", though the bridge may be only "77"
            return max(holding, key=lambda m: (m.sentence == self.anchor.sentence, len(m.key))).name
        start, end, *_ = passage.analysis.sentences[self.anchor.sentence]
        words = f"{passage.text[start:end]} {passage.caption}".split()
        written = (word for word in words if len(word) < len(key) + 8 and key in name_terms(word))
        return next(written, key).strip(".,;:!?()[]\"'*|")


@lru_cache(maxsize=20_000)
def _spelled(name: str) -> frozenset[str]:
    own = [*name_terms(name)]
    return frozenset([*own, *further_terms(name, own, None)])


class Bridges(NamedTuple):
    """The arrays have an entry for each bridge."""

    sharing: Sharing
    anchor: Ints
    target: Ints
    target_sentence: Ints
    is_first: Bools
    """Of those by its anchor to its target."""
    covered: Bools
    features: BridgeFeatures

    @property
    def table(self) -> Floats:
        return stacked(self.features, len(self.anchor))

    def ends(self, entry: int) -> tuple[Match, Match]:
        source = self.sharing.sources[self.sharing.source[self.anchor[entry]]].source
        return source, self.sharing.targets.matches[self.target[entry]]

    def one(self, entry: int, probability: float = 0.0) -> Bridge:
        anchor, place = self.sharing.anchors[self.anchor[entry]], int(self.target_sentence[entry])
        return Bridge(anchor, place, as_mask(self.covered[entry]), probability)


class _Arrivals(NamedTuple):
    """The sentences that each anchor could lead to in each target, grouped by `crossing`."""

    crossing: Ints
    anchor: Ints
    target: Ints
    line: Ints
    in_heading: Bools

    def taking(self, entries: Ints | Bools) -> "_Arrivals":
        return _Arrivals._make(column[entries] for column in self)


def find_bridges(sharing: Sharing, wanted: Bools) -> Bridges:
    """`wanted` is a matrix of the sources by the targets."""
    targets, search = sharing.targets, sharing.targets.search
    (passages, lines, _, tokens, _), question = targets.columns, search.question
    carried = [[each.carried & bit for bit in question.bits.values()] for each in sharing.sources]
    spent = np.array(carried, dtype=bool).reshape(len(carried), len(question.bits))[sharing.source]
    spent |= lines.covered[sharing.line] | lines.own[passages.heading[sharing.row]]

    found = _without_namesakes(_arrivals(sharing, wanted), sharing)
    sentences = np.bincount(found.crossing)
    adds = question.shares(lines.covered[found.line] & ~spent[found.anchor])
    order, rank = np.lexsort((-adds, found.crossing)), ranks(found.crossing)
    crossing, anchor, target, line, in_heading = found.taking(order[rank < _SENTENCES_TRIED])

    # What depends on the source alone is worked out once for each anchor.
    used, of_used = np.unique(anchor, return_inverse=True)
    keys = [sharing.anchors[each] for each in used.tolist()]
    own_terms = [next(iter(name_terms(a.key)), "") if a.is_entity else a.key for a in keys]
    ends = np.concatenate([sharing.line[used], line])
    of_ends = np.concatenate([np.arange(len(used)), of_used])
    places = tokens.find(ends, search.pool.vocabulary.numbers(own_terms)[of_ends])
    opens = (places != ABSENT) & (places - tokens.rows.searchsorted(ends) < _KEY_LENGTH)
    label = labels(targets, ends, [own_terms[each] for each in of_ends.tolist()], places)

    row, before, shares = targets.rows[target], spent[anchor], question.shares
    covered = before | lines.covered[line] | lines.own[passages.heading[row]]
    source_covered = shares(before)
    remainder = np.maximum(1 - source_covered, _LEAST_REMAINDER)
    source_row = sharing.row[anchor]
    features = BridgeFeatures(
        is_entity=sharing.is_entity[anchor],
        rarity=sharing.rarity[anchor],
        exclusive=1 / (sharing.passages[anchor] - 1),
        name_share=sharing.name_share[anchor],
        is_number=np.array([each.key.isdigit() for each in keys], dtype=bool)[of_used],
        focus=sharing.focus[anchor],
        source_covered=source_covered,
        source_is_row=lines.is_row[sharing.line[anchor]],
        opens_source=opens[of_used],
        source_label=question.rarest(label[: len(used)])[of_used],
        target_label=question.rarest(label[len(used) :] & ~before),
        gain=shares(covered & ~before) / remainder,
        own_gain=shares(lines.own[line] & ~before) / remainder,
        covered=shares(covered),
        target_focus=lines.focus[line],
        target_is_row=lines.is_row[line],
        opens_target=opens[len(used) :],
        in_target_heading=in_heading,
        is_target_title=sharing.word[anchor] == targets.subjects[target],
        passages_covered=shares(before | passages.covered[source_row] | passages.covered[row]),
        target_sentences=np.log(sentences[crossing]),
        shared_names=np.log1p(_shared_names(sharing, anchor, target, line)),
        source_dense_gap=passages.dense[source_row] - search.best_dense,
        target_dense_gap=passages.dense[row] - search.best_dense,
        same_document=sharing.same_article[sharing.source[anchor], target],
    )
    is_first = rank[rank < _SENTENCES_TRIED] == 0
    place = line - passages.heading[row] - 1
    return Bridges(sharing, anchor, target, place, is_first, covered, features)


def _arrivals(sharing: Sharing, wanted: Bools) -> _Arrivals:
    """The sentences that name each promising anchor: all of them, if a heading does."""
    targets = sharing.targets
    passages, _, _, tokens, mentions = targets.columns
    is_promising = ~sharing.asked & (sharing.promise >= _LEAST_PROMISE)
    target, anchor = (sharing.shared & is_promising & wanted.T[:, sharing.source]).nonzero()
    is_tried = ranks(target * len(wanted) + sharing.source[anchor]) < _ANCHORS_TRIED
    target, anchor = target[is_tried], anchor[is_tried]

    rows = targets.rows[target]
    crossing = np.arange(len(rows)).repeat(passages.sentences[rows] + 1)
    place = ranks(crossing) + IN_HEADING
    line = passages.heading[rows][crossing] + 1 + place
    used, of_used = np.unique(anchor, return_inverse=True)
    words, at, size = sharing.word[used], (line, of_used[crossing]), len(targets.columns.lines.own)
    is_written, is_mentioned = tokens.held(words, size)[at], mentions.held(words, size)[at]
    is_there = np.where(sharing.is_entity[anchor][crossing], is_mentioned, is_written)
    is_heading = place == IN_HEADING
    in_heading = (is_there | is_written)[is_heading]
    in_heading |= np.bincount(crossing[is_there], minlength=len(rows)) == 0
    found = _Arrivals(crossing, anchor[crossing], target[crossing], line, in_heading[crossing])
    return found.taking((is_there | found.in_heading) & ~is_heading)


def _without_namesakes(found: _Arrivals, sharing: Sharing) -> _Arrivals:
    """`Smith` is no bridge from Jane Smith to John Smith."""
    targets, names = sharing.targets, sharing.targets.search.scope.names
    contested = [sharing.contested(each.source.entities) for each in sharing.sources]
    is_contested = np.array(
        [
            anchor.key in terms_ and not anchor.is_entity
            for source, terms_ in zip(sharing.sources, contested, strict=True)
            for anchor in source.ranked
        ],
        dtype=bool,
    )
    doubtful = np.flatnonzero(is_contested[found.anchor])
    _, anchors, places, lines, _ = found.taking(doubtful)
    sentences = lines - targets.columns.passages.heading[targets.rows[places]] - 1
    entries = np.stack([doubtful, sharing.source[anchors], anchors, places, sentences], axis=1)
    is_kept = np.ones(len(found.anchor), dtype=bool)
    for entry, source, number, place, sentence in entries.tolist():
        anchor, target = sharing.anchors[number], targets.matches[place]
        ours = sharing.sources[source].source.names_with(anchor.key, anchor.sentence)
        if sharing.may_differ(ours, target.entities):
            is_kept[entry] = not names.differ(ours, target.names_with(anchor.key, sentence))
    return found.taking(is_kept)


def _shared_names(sharing: Sharing, anchor: Ints, target: Ints, line: Ints) -> Ints:
    """How many names of the source's sentence the target's sentence holds."""
    columns = sharing.targets.columns
    names = np.flatnonzero(~sharing.is_entity & ~sharing.asked & (sharing.name_share > IS_NAME))
    sentence = sharing.source * len(columns.lines.own) + sharing.line
    bridge, name = (sentence[anchor, None] == sentence[names]).nonzero()
    is_there = columns.tokens.held(sharing.word[names], len(columns.lines.own))[line[bridge], name]
    is_there &= sharing.shared[target[bridge], names[name]]
    return np.bincount(bridge[is_there], minlength=len(anchor))
