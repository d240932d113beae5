"""What the verifier sees of a draft.

Being copied from a source proves little, since a wrong span is too. What counts is where the
answer stands: in the sentence that the question is about, or at the end of a likely path.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from core.text.citations import cited_numbers, without_marks
from core.text.terms import phrase, terms, words
from router.answer_forms import expected_form, form_agreement, is_yes_or_no
from router.evidence import Evidence
from router.paths.search import PathSearch
from router.synthesis.draft import Assignment, Draft, Votes
from router.synthesis.excerpts import Line, priorities
from router.synthesis.grounding import claim_terms, grounded_share, lines_of, locate, path_through

_WORDS_BEFORE, _WORDS_AFTER = 4, 2


class SupportFeatures(NamedTuple):
    grounded: float
    verbatim: float
    echo: float
    choice_echo: float
    form_agrees: float
    form_disagrees: float
    yes_or_no: float
    log_length: float
    log_confidence: float
    in_row: float
    sentence_covered: float
    sentence_worth: float
    passage_covered: float
    path_covered: float
    label_covered: float
    label_rarity: float
    passage_logit: float
    passage_chance: float
    chance_gap: float
    path_chance: float
    ends_path: float
    long_path: float
    is_bridge: float
    leads_on: float
    led_to: float
    weakest_bridge: float
    unknown_terms: float
    rarest_missing: float
    needs_chain: float
    chain_unread: float


FEATURES = SupportFeatures._fields + Votes._fields


def feature_row(
    draft: Draft, assignment: Assignment, search: PathSearch, graph_chance: float
) -> tuple[float, ...]:
    return (*_features(draft, assignment, search, graph_chance), *draft.votes)


def _features(
    draft: Draft, assignment: Assignment, search: PathSearch, graph_chance: float
) -> SupportFeatures:
    question, evidence = assignment.question, assignment.evidence
    answer, numbers = without_marks(draft.text), cited_numbers(draft.text)
    cited = [match for match, n in evidence.numbers.items() if n in numbers] or [*evidence.numbers]
    claim, said = claim_terms(answer, question), set(terms(answer))
    line = draft.line or locate(answer, assignment, lines_of(cited)).line
    match, sentence = line.match, line.wording()
    path = draft.path or path_through(match, evidence)
    worth = priorities(match, path if path and match in path.matches else None)
    covered = match.sentence_masks[line.place] | match.heading_mask
    path_covered, held = covered, match.mask
    for other in path.matches if path else ():
        path_covered |= other.best_mask if other is not match else 0
        held |= other.mask
    label = question.mask(terms(_words_around(answer, sentence))) & ~question.mask(said)
    expected = expected_form(question.text)
    echo = len(said.intersection(question.terms)) / (len(said) or 1)
    chances = {m: 1 - math.exp(-votes) for m, votes in search.votes(longest=2).items()}
    crossings = list(_crossings(evidence))
    return SupportFeatures(
        grounded=grounded_share(claim, evidence.numbers),
        verbatim=phrase(answer) in phrase(sentence),
        echo=echo * (expected != "choice"),
        choice_echo=echo * (expected == "choice"),
        form_agrees=form_agreement(expected, answer) > 0,
        form_disagrees=form_agreement(expected, answer) < 0,
        yes_or_no=is_yes_or_no(answer),
        log_length=math.log1p(len(words(answer))),
        log_confidence=math.log(draft.votes.confidence + 0.01),
        in_row=bool(line.sentence.table_header),
        sentence_covered=question.share(covered),
        sentence_worth=max(worth[line.place], 0) / (max(worth) or 1),
        passage_covered=question.share(match.mask),
        path_covered=question.share(path_covered),
        label_covered=question.share(label),
        label_rarity=question.rarest(label),
        passage_logit=search.logits_alone([match])[0],
        passage_chance=chances.get(match, 0),
        chance_gap=max(chances.values(), default=0) - chances.get(match, 0),
        path_chance=path.probability if path else 0,
        ends_path=bool(path and path.matches[-1] is match),
        long_path=bool(path and len(path.matches) > 2),
        is_bridge=max((p for p, *_, name in crossings if claim & {*terms(name)}), default=0),
        leads_on=max((p for p, start, _, _ in crossings if start == line), default=0),
        led_to=max((p for p, _, end, _ in crossings if end == line), default=0),
        weakest_bridge=min(h.bridge.chance if h.bridge else 0 for h in path.hops) if path else 0,
        unknown_terms=question.unknown_share,
        rarest_missing=question.rarest(~held),
        needs_chain=graph_chance,
        chain_unread=graph_chance * (path is None),
    )


def _words_around(answer: str, sentence: str) -> str:
    clause = next(
        (part for part in sentence.split("; ") if phrase(answer) in phrase(part)), sentence
    )
    before, found, after = phrase(clause).partition(phrase(answer))
    return " ".join(before.split()[-_WORDS_BEFORE:] + after.split()[:_WORDS_AFTER]) if found else ""


def _crossings(evidence: Evidence) -> Iterator[tuple[float, Line, Line, str]]:
    """Each bridge on the paths: the path's chance, the lines that it joins, and its name."""
    for path in evidence.paths:
        for source, target, bridge, _ in path.hops:
            if bridge:
                ends = Line(source, bridge.anchor.sentence), Line(target, bridge.target_sentence)
                yield path.probability, *ends, bridge.name(source)
