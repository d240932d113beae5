"""Turns what a task's runs kept planning into fixed questions, with their subject as an input."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from core.errors import InvalidInput
from core.models.encoder import Encoder
from core.text.terms import STOPWORDS, phrase
from eval.procedures.approved import ApprovedRun
from eval.procedures.grouping import PlannedPart, like_parts
from eval.procedures.subjects import masked, varying
from eval.procedures.tasks import MIN_RUNS, Task
from router.contracts.response import Part
from router.flows.templates import names_in, read_from
from router.flows.values import Input

_MOST_WORDINGS = 20

Subjects = Mapping[ApprovedRun, list[str]]


class PlannedQuestion(Part):
    ask: str
    runs: list[str]
    """Those that planned it."""
    answered: int
    also_worded: list[str]

    @classmethod
    def of(cls, group: Sequence[PlannedPart]) -> Self:
        """In a wording that names its subject, and that was answered oftenest and best."""

        def record(wording: str) -> tuple[bool, int, float]:
            workers = [part.worker for part in group if part.wording == wording]
            supports = [worker.support or 0 for worker in workers if worker.conclusion]
            return bool(names_in(wording)), len(supports), fmean(supports or [0])

        best, *others = sorted(dict.fromkeys(p.wording for p in group), key=record, reverse=True)
        answered = sum(bool(part.worker.conclusion) for part in group)
        return cls(ask=best, runs=[p.run_id for p in group], answered=answered, also_worded=others)


@dataclass(frozen=True)
class FixedPlan:
    runs: Task
    inputs: dict[str, Input]
    asked_as: list[str]
    kept: list[PlannedQuestion]
    dropped: list[PlannedQuestion]


def fixed_plan(
    task: Task, wordings: Sequence[str], taken: Collection[str], encoder: Encoder
) -> FixedPlan:
    """`wordings` are the user's own for `asked_as`. `taken` are names that no input may have."""
    subjects = varying(task)
    if len(subjects) < MIN_RUNS:
        raise InvalidInput(
            f"Only {len(subjects)} of the {len(task)} runs have a clear subject, such as a name "
            f"that their parts repeat, and {MIN_RUNS} must. Approve more runs that name theirs."
        )
    examples = next(iter(subjects.values()))
    count = len(examples)
    inputs = (
        _given_names(wordings, count, taken) if wordings else _found_names(subjects, count, taken)
    )
    places = {
        run: {text: f"{{{name}}}" for text, name in zip(own, inputs, strict=True)}
        for run, own in subjects.items()
    }
    kept, dropped = _questions(places, inputs, encoder)
    declared = {
        name: Input(description=f"Such as {example}")
        for name, example in zip(inputs, examples, strict=True)
    }
    return FixedPlan([*subjects], declared, _asked_as(places, wordings), kept, dropped)


def _questions(
    places: Mapping[ApprovedRun, Mapping[str, str]], inputs: Sequence[str], encoder: Encoder
) -> tuple[list[PlannedQuestion], list[PlannedQuestion]]:
    """Those that most runs planned, and the rest."""
    parts = [
        PlannedPart(r.id, masked(w.question, own), w)
        for r, own in places.items()
        for w in r.workers
    ]
    questions = [PlannedQuestion.of(group) for group in like_parts(parts, encoder)]
    kept = [question for question in questions if 2 * len(question.runs) > len(places)]
    used = {name for question in kept for name in names_in(question.ask)}
    if not kept or used != {*inputs}:
        commonest = sorted(questions, key=lambda question: -len(question.runs))[:5]
        lines = "".join(f"\n  {len(each.runs)} planned {each.ask!r}" for each in commonest)
        raise InvalidInput(
            f"No part about their subject was planned by most of the {len(places)} runs, so there "
            f"is nothing to fix. Name runs that are more alike with --run.{lines}"
        )
    return kept, [question for question in questions if question not in kept]


def _given_names(wordings: Sequence[str], count: int, taken: Collection[str]) -> list[str]:
    given = list(dict.fromkeys(names_in(wordings[0])))
    if len(given) != count or any(sorted(names_in(each)) != sorted(given) for each in wordings):
        raise InvalidInput(
            f"These runs differ in {count} subject(s), so each --asked-as needs the same "
            f"{count} name(s) in braces, as in 'Brief me on {{supplier}}'."
        )
    if clash := next((name for name in given if name in taken), None):
        raise InvalidInput(
            f"--asked-as: the flow already has a variable {clash}. Use another name."
        )
    return given


def _found_names(subjects: Subjects, count: int, taken: Collection[str]) -> list[str]:
    """What the questions call each: `supplier`, from "the supplier X"."""
    found: list[str] = []
    plain = ["subject", *(f"subject_{n}" for n in range(2, len(taken) + count + 2))]
    for place in range(count):
        nouns = Counter(_noun_before(own[place], run.question) for run, own in subjects.items())
        offered = [noun for noun, _ in nouns.most_common() if noun] + plain
        found.append(next(name for name in offered if name not in (*taken, *found)))
    return found


def _noun_before(subject: str, question: str) -> str | None:
    found = re.search(rf"\b(?:[Tt]he|[Oo]ur) ([a-z]{{3,30}}),? {re.escape(subject)}", question)
    return found[1] if found and found[1] not in STOPWORDS else None


def _asked_as(places: Mapping[ApprovedRun, Mapping[str, str]], given: Sequence[str]) -> list[str]:
    """The first that fits a question is used, so "on the supplier {x}" must precede "on {x}"."""
    found = {phrase(wording): wording for wording in given}
    for run, own in places.items():
        wording = masked(run.question, own)
        is_telling = phrase(masked(run.question, dict.fromkeys(own, ""))).strip()
        read = read_from(run.question, wording) or {}
        if own and is_telling and sorted(read.values()) == sorted(own):
            found.setdefault(phrase(wording), wording)
    return sorted([*found.values()][:_MOST_WORDINGS], key=len, reverse=True)
