"""Answers with no API key. Each of a few short readings proposes one, and the verifier picks."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from core.models.llm import BUILTIN, Completion, Price, TextSink
from core.models.reader import Reader
from core.text.citations import disarm, marks
from core.text.terms import chinese_share, phrase
from router.answer_forms import expected_form
from router.budget import BudgetExhausted, Ledger
from router.evidence import Evidence
from router.response import Notice
from router.synthesis import extractive, weighing
from router.synthesis.draft import Assignment, Draft, Votes
from router.synthesis.excerpts import Line
from router.synthesis.grounding import locate, path_through
from router.synthesis.prompts import instructions
from router.synthesis.readings import PASSAGES_READ, Excerpt, excerpts, lookup

_MOSTLY_CHINESE = 0.3
_MOST_LOOKUPS = 2
_WORTH_LOOKING_UP = 0.2
_QUESTION_CHARACTERS = 600


class _Proposal(NamedTuple):
    answer: str
    confidence: float
    line: Line
    excerpt: Excerpt


class BuiltinSynthesizer:
    name = BUILTIN
    price: Price | None = Price(0, 0)

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        # One at a time, since it uses every core. Queries that wait for it hold no thread.
        self._turns = ThreadPoolExecutor(1, "builtin")

    def fit(self, assignment: Assignment, ledger: Ledger) -> Evidence:
        return assignment.evidence

    async def write(
        self, assignment: Assignment, ledger: Ledger, on_text: TextSink | None
    ) -> list[Draft]:
        return await asyncio.wrap_future(self._turns.submit(self.drafts, assignment, ledger))

    async def weigh(
        self, assignment: Assignment, options: Mapping[str, str], ledger: Ledger
    ) -> dict[str, float]:
        work = self._turns.submit(weighing.by_reader, self._reader, assignment, options, ledger)
        return await asyncio.wrap_future(work)

    def drafts(self, assignment: Assignment, ledger: Ledger) -> list[Draft]:
        if assignment.evidence.conclusions:
            return [Draft(extractive.listed(assignment.evidence.conclusions), "summary")]
        if assignment.guidance.is_report:
            return extractive.quotes(assignment)
        if assignment.evidence.ends and assignment.evidence.paths:
            return [extractive.connection(assignment)]
        if assignment.evidence.themes:
            return [extractive.themes(assignment)]
        if assignment.wants_summary:
            return [extractive.summary(assignment)]
        best = assignment.evidence.ranked[0].passage
        if max(map(chinese_share, (assignment.question.text, best.text))) >= _MOSTLY_CHINESE:
            return extractive.quotes(assignment)
        spans = _Session(self._reader, assignment, ledger).drafts()
        if expected_form(assignment.question.text) == "explanation":  # a span seldom explains
            return spans + extractive.quotes(assignment)
        return spans


class _Session:
    """The readings for one question."""

    def __init__(self, reader: Reader, assignment: Assignment, ledger: Ledger) -> None:
        self._reader, self._assignment, self._ledger = reader, assignment, ledger
        self._read: dict[str, _Proposal | None] = {}
        self._unaffordable = 0

    def drafts(self) -> list[Draft]:
        evidence = self._assignment.evidence
        proposals = list(self._propose(excerpts(evidence, self._reader.count_tokens)))
        if not self._read:
            raise BudgetExhausted
        onward: dict[str, Excerpt] = {}
        for proposal in proposals:  # grows as it goes, so that a lookup can lead to another
            answer, confidence, line, excerpt = proposal
            is_new = confidence >= _WORTH_LOOKING_UP and phrase(answer) not in onward
            if evidence.paths and is_new and (following := lookup(answer, line, excerpt, evidence)):
                onward[phrase(answer)] = following
                proposals += self._propose([following] if len(onward) <= _MOST_LOOKUPS else [])
        by_answer = defaultdict(list)
        for proposal in proposals:
            by_answer[phrase(proposal.answer)].append(proposal)
        return [
            self._draft(group, len(proposals), onward.get(key)) for key, group in by_answer.items()
        ]

    def _propose(self, texts: Iterable[Excerpt]) -> Iterator[_Proposal]:
        for excerpt in texts:
            prompt = self._prompt(excerpt.text)
            size = self._reader.count_tokens(prompt)
            if prompt not in self._read:
                if not self._ledger.affords(size, self._reader.max_output_tokens, Price(0, 0)):
                    self._unaffordable += 1
                    continue
                reading = self._reader.read(prompt)
                self._ledger.record(Completion(reading.text, size, reading.tokens, cost_usd=0.0))
                answer = as_written(reading.text, excerpt.text)
                line = locate(answer, self._assignment, excerpt.lines, excerpt.path).line
                declined = phrase(answer).strip() in ("", "unanswerable")
                self._read[prompt] = (
                    None if declined else _Proposal(answer, reading.confidence, line, excerpt)
                )
            if proposal := self._read[prompt]:
                yield proposal._replace(excerpt=excerpt)

    def _prompt(self, context: str) -> str:
        question = self._assignment.question.text[-_QUESTION_CHARACTERS:]
        question += "" if question.endswith(("?", ".")) else "?"
        while True:
            prompt = instructions("builtin").format(context=context, question=question)
            if not context or self._reader.count_tokens(prompt) <= self._reader.window:
                return prompt
            context = context[: len(context) * 9 // 10]

    def _draft(self, group: list[_Proposal], readings: int, onward: Excerpt | None) -> Draft:
        answer, _, line, excerpt = group[0]
        evidence = self._assignment.evidence
        path = excerpt.path or path_through(line.match, evidence)
        cited = {line.match, *(excerpt.rests_on or (path.matches if path else ()))}

        def surest(kind: str) -> float:
            return max((p.confidence for p in group if p.excerpt.kind == kind), default=0)

        votes = Votes(
            together=surest("together"),
            path_end=surest("path_end"),
            alone=surest("alone"),
            lookup=surest("lookup"),
            confidence=max(proposal.confidence for proposal in group),
            share=len(group) / readings,
            first=group[0] == next(iter(self._read.values())),
            has_own_row=bool(onward and onward.lines[0].sentence.table_header),
            is_elsewhere=onward is not None,
        )
        text = f"{disarm(answer)} {marks(sorted(evidence.numbers[match] for match in cited))}"
        return Draft(text, "span", tuple(self._notices()), votes, line, path)

    def _notices(self) -> Iterator[Notice]:
        evidence = self._assignment.evidence
        if not evidence.paths and len(evidence.found) > PASSAGES_READ:
            message = f"The built-in model read the best {PASSAGES_READ} of the passages."
            yield Notice(code="evidence_cut", message=message)
        if self._unaffordable:
            message = f"{self._unaffordable} excerpts were left unread, to fit the budget."
            yield Notice(code="evidence_cut", message=message)
        if len(self._assignment.question.text) > _QUESTION_CHARACTERS:
            message = (
                f"The built-in model read the question's last {_QUESTION_CHARACTERS} characters."
            )
            yield Notice(code="question_cut", message=message)


def as_written(answer: str, context: str) -> str:
    """The answer as the context spells it. The model's vocabulary lacks letters such as ø."""
    letters = re.findall(r"[A-Za-z0-9]", answer)
    if not letters or answer in context.split():
        return answer
    lost = r"[^\x00-\x7f\W]*"
    pattern = rf"(?<!\w){lost}{'[^A-Za-z0-9]{0,3}'.join(letters)}{lost}(?!\w)"
    found = re.search(pattern, context)
    return found[0] if found and found[0] not in answer else answer
