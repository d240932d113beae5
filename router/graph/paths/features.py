"""What the path scorer sees. None of it is a word of the question, so it carries across corpora."""

import math
from typing import NamedTuple

import numpy as np

from router.graph.paths.comparisons import compares
from router.graph.paths.links import LinkFeatures
from router.graph.paths.targets import Targets
from router.search.arrays import Bools, Floats, Ints


class PassageFeatures(NamedTuple):
    bm25: Floats
    dense: Floats
    dense_gap: Floats
    fused_gap: Floats
    log_rank: Floats
    covered: Floats
    sentence_covered: Floats
    heading_covered: Floats
    rarest_term: Floats
    term_pairs: Floats
    title_named: Floats
    title_inside_name: Bools
    title_asked: Floats
    named_entity: Floats
    named_entities: Floats
    opens_document: Bools
    log_length: Floats
    dense_trust: float
    with_opening_covered: Floats
    document_covered: Floats
    document_rarest_term: Floats
    document_gap: Floats
    gap_in_document: Floats


class StepFeatures(NamedTuple):
    """Each is broadcast to a matrix of the paths by the targets."""

    path_logit: Floats
    path_gap: Floats
    passage_logit: Floats
    covered_before: Floats
    covered_gain: Floats
    sentence_gain: Floats
    bm25_gain: Floats
    rarest_gain: Floats
    new_named_entity: Floats
    new_named_title: Floats
    named_title_missing: Floats
    question_length: float
    compares: bool
    bridge_from_last: Floats


FIRST_STEP = PassageFeatures._fields
LATER_STEP = FIRST_STEP + StepFeatures._fields + LinkFeatures._fields


class Scoring:
    """The features of one step's targets."""

    def __init__(self, targets: Targets) -> None:
        self._targets, search = targets, targets.search
        named = search.question.named
        keys = search.pool.vocabulary.numbers(named)
        self._rarities = np.array([search.scope.rarity(n.passages) for n in named.values()])
        self._has_document = np.array([n.introductions for n in named.values()], dtype=bool)
        self._names = targets.mentioning(keys)
        self._is_about = targets.subjects[:, None] == keys
        self.alone = self._alone()

    def _alone(self) -> PassageFeatures:
        targets, search = self._targets, self._targets.search
        question, passages, rows = search.question, targets.columns.passages, targets.rows
        shares, rarest = question.shares, question.rarest
        every = search.fused_scores(slice(targets.columns.size))
        fused, best = every[rows], every[search.ranked[0].row]
        covered, in_document = passages.covered[rows], targets.in_context(passages.covered)
        best_in_document = targets.best_in_context(every)
        in_title = targets.titles.held(np.arange(len(question.idf)), targets.size)
        named = self._names * self._rarities
        return PassageFeatures(
            bm25=passages.term_scores[rows].sum(axis=1) / search.best_bm25,
            dense=passages.dense[rows],
            dense_gap=passages.dense[rows] - search.best_dense,
            fused_gap=fused - best,
            log_rank=np.log1p(search.ranks(fused)),
            covered=shares(covered),
            sentence_covered=shares(passages.best_covered[rows]),
            heading_covered=shares(targets.columns.lines.own[passages.heading[rows]]),
            rarest_term=rarest(covered),
            term_pairs=_term_pairs(targets) / (len(question.term_pairs) + 1),
            title_named=rarest(in_title) * self._is_about.any(axis=1),
            title_inside_name=np.array([m.subject in question.entities for m in targets.matches]),
            title_asked=in_title.sum(axis=1) / (targets.title_lengths + 0.5),
            named_entity=named.max(axis=1, initial=0),
            named_entities=named.sum(axis=1) / (self._rarities.sum() + 0.5),
            opens_document=np.array([match.passage.opens_article for match in targets.matches]),
            log_length=np.log1p(passages.length[rows]),
            dense_trust=question.dense_trust,
            with_opening_covered=shares(covered | passages.covered[targets.openings]),
            document_covered=shares(covered | in_document),
            document_rarest_term=rarest(in_document),
            document_gap=np.maximum(best_in_document, fused) - best,
            gap_in_document=np.minimum(fused - best_in_document, 0),
        )

    def after(self, paths: Ints, logits: Floats, alone: Floats, from_last: Floats) -> StepFeatures:
        """Each path is a row of places among the targets, and the first path is the best."""
        targets, search = self._targets, self._targets.search
        question, (passages, lines, *_) = search.question, targets.columns
        rows = targets.rows[paths]
        covered = np.asarray(passages.covered[rows].any(axis=1, keepdims=True))
        added = passages.covered[targets.rows] & ~covered
        is_open = ~passages.best_covered[rows].any(axis=1, keepdims=True)
        with_headings = lines.covered | lines.own[passages.heading[lines.passage]]
        by_line = question.shares(with_headings & is_open)
        scores = passages.term_scores
        gains = scores[targets.rows] - scores[rows].max(axis=1, keepdims=True)
        is_unnamed = ~self._names[paths].any(axis=1, keepdims=True)
        is_new_subject = (targets.subjects[paths, None] != targets.subjects).all(axis=1)
        is_missing = self._has_document & ~self._is_about[paths].any(axis=1, keepdims=True)
        return StepFeatures(
            path_logit=logits[:, None],
            path_gap=logits[:, None] - logits[0],
            passage_logit=alone,
            covered_before=question.shares(covered),
            covered_gain=question.shares(added),
            sentence_gain=np.maximum.reduceat(by_line, passages.heading, axis=1)[:, targets.rows],
            bm25_gain=np.maximum(gains, 0).sum(axis=2) / search.best_bm25,
            rarest_gain=question.rarest(added),
            new_named_entity=((self._names & is_unnamed) * self._rarities).max(axis=2, initial=0),
            new_named_title=self.alone.title_named * is_new_subject,
            named_title_missing=(is_missing * self._rarities).max(axis=2, initial=0),
            question_length=math.log1p(len(question.idf)),
            compares=compares(question.text),
            bridge_from_last=from_last,
        )


def _term_pairs(targets: Targets) -> Ints:
    """How many of the question's pairs of neighbouring terms each target has."""
    question, vocabulary = targets.search.question, targets.search.pool.vocabulary
    (words, lines), size = targets.columns.tokens, len(question.idf)
    known = [pair for pair in question.term_pairs if question.idf.keys() >= {*pair}]
    first, second = (vocabulary.numbers(pair[side] for pair in known) for side in (0, 1))
    is_asked = words < size
    at = np.flatnonzero(is_asked[:-1] & is_asked[1:] & (lines[:-1] == lines[1:]))
    place, pair = ((words[at, None] == first) & (words[at + 1, None] == second)).nonzero()
    found = np.zeros((targets.columns.size, len(known)), dtype=bool)
    found[targets.columns.lines.passage[lines[at[place]]], pair] = True
    return np.asarray(found.sum(axis=1)[targets.rows])
