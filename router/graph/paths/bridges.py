"""Bridges: a name or rare word that a sentence of one passage shares with a sentence of another."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from core.models.network import Network
from core.records.passages import IN_HEADING
from core.text.acronyms import implied_acronyms, written_acronyms
from core.text.spellings import further_terms
from core.text.terms import terms
from router.graph.paths.anchors import Anchor, Anchors, Shared
from router.search.hybrid import HybridSearch
from router.search.matching import Match, name_terms

_LEAST_REMAINDER = 0.15
_LEAST_PROMISE = 0.17  # below this: ordinary words, in sentences that the question isn't about
_ANCHORS_TRIED = 6
_SENTENCES_TRIED = 2
_KEY_LENGTH = 3  # terms at a sentence's start: a row's first cell, or a glossary's headword


class BridgeFeatures(NamedTuple):
    is_entity: float
    rarity: float
    exclusive: float
    name_share: float
    is_number: float
    focus: float
    source_covered: float
    source_is_row: float
    opens_source: float
    source_label: float
    target_label: float
    gain: float
    own_gain: float
    covered: float
    target_focus: float
    target_is_row: float
    opens_target: float
    in_target_heading: float
    is_target_title: float
    passages_covered: float
    target_sentences: float
    shared_names: float
    source_dense_gap: float
    target_dense_gap: float
    same_document: float


class Bridge(NamedTuple):
    anchor: Anchor
    is_entity: bool
    target_sentence: int
    covered: int
    """The question's terms that the path's sentences cover, up to and with the target's."""
    features: BridgeFeatures
    probability: float = 0.0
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
        wanted = set(terms(key)) if self.is_entity else {key}
        holding = [m for m in passage.analysis.mentions if wanted and wanted <= _spelled(m.name)]
        if holding:  # the whole of "OPS-77", though the bridge may be only "77"
            return max(holding, key=lambda m: (m.sentence == self.anchor.sentence, len(m.key))).name
        words = f"{passage.text} {passage.caption}".split()
        written = (word for word in words if key in terms(word) and len(word) < len(key) + 8)
        return next(written, key).strip(".,;:!?()[]\"'*|")


def _spelled(name: str) -> set[str]:
    own = terms(name)
    return {*own, *further_terms(name, own, None)}


def scored_bridges(
    anchors: Anchors, targets: Mapping[Match, Shared], search: HybridSearch, scorer: Network
) -> list[list[Bridge]]:
    found = [list(bridges(anchors, *target, search)) for target in targets.items()]
    logits = scorer.logits([bridge.features for group in found for bridge in group])[:, 0]
    probabilities = iter((0.5 * (1 + np.tanh(logits / 2))).round(6).tolist())
    return [[Bridge(*bridge[:-1], next(probabilities)) for bridge in group] for group in found]


def bridges(
    anchors: Anchors, target: Match, shared: Shared, search: HybridSearch
) -> Iterator[Bridge]:
    source, share, analysis = anchors.source, target.question.share, target.passage.analysis
    shared = [(anchor, is_entity) for anchor, is_entity in shared if not anchor.asked]
    promising = [each for each in shared if each[0].promise >= _LEAST_PROMISE]
    for anchor, is_entity in sorted(promising, key=lambda e: -e[0].promise)[:_ANCHORS_TRIED]:
        places, in_heading = _places(anchor, is_entity, target)
        if not is_entity and (ours := source.names_with(anchor.key, anchor.sentence)):
            differ = search.scope.names.differ
            places = [n for n in places if not differ(ours, target.names_with(anchor.key, n))]
        before = anchors.carried | source.sentence_masks[anchor.sentence] | source.heading_mask
        remainder = max(1 - share(before), _LEAST_REMAINDER)
        source_sentence = source.passage.analysis.sentences[anchor.sentence]
        own_term = next(iter(name_terms(anchor.key)), "") if is_entity else anchor.key
        label = target.question.rarest(source.label_mask(own_term, anchor.sentence))
        names = [
            a.key
            for a, e in shared
            if not e and a.sentence == anchor.sentence and a.name_share > 0.5
        ]
        best = sorted(places, key=lambda n: -share(target.sentence_masks[n] & ~before))
        for place in best[:_SENTENCES_TRIED]:
            sentence = analysis.sentences[place]
            covered = before | target.sentence_masks[place] | target.heading_mask
            features = BridgeFeatures(
                is_entity=is_entity,
                rarity=anchor.rarity,
                exclusive=1 / (anchor.passages - 1),
                name_share=anchor.name_share,
                is_number=anchor.key.isdigit(),
                focus=anchor.focus,
                source_covered=share(before),
                source_is_row=bool(source_sentence.table_header),
                opens_source=own_term in source_sentence.terms[:_KEY_LENGTH],
                source_label=label,
                target_label=target.question.rarest(target.label_mask(own_term, place) & ~before),
                gain=share(covered & ~before) / remainder,
                own_gain=share(target.question.mask(sentence.terms) & ~before) / remainder,
                covered=share(covered),
                target_focus=target.focus[place],
                target_is_row=bool(sentence.table_header),
                opens_target=own_term in sentence.terms[:_KEY_LENGTH],
                in_target_heading=in_heading,
                is_target_title=anchor.key == target.subject,
                passages_covered=share(before | source.mask | target.mask),
                target_sentences=math.log(len(places)),
                shared_names=math.log1p(sum(name in sentence.terms for name in names)),
                source_dense_gap=source.dense - search.best_dense,
                target_dense_gap=target.dense - search.best_dense,
                same_document=source.shares_article(target),
            )
            yield Bridge(anchor, is_entity, place, covered, features)


def _places(anchor: Anchor, is_entity: bool, target: Match) -> tuple[Sequence[int], bool]:
    """The target's sentences that name the anchor: all of them, if a heading does."""
    analysis = target.passage.analysis
    if is_entity:
        places = [mention.sentence for mention in analysis.mentions if mention.key == anchor.key]
    else:
        places = [
            n for n, sentence in enumerate(analysis.sentences) if anchor.key in sentence.terms
        ]
    if not places or IN_HEADING in places or anchor.key in analysis.heading_terms:
        return range(len(analysis.sentences)), True
    return places, False
