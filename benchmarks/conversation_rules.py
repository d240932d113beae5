"""The rules that resolve follow-ups and split questions, on held-out cases and ordinary questions.

python -m benchmarks.conversation_rules suites
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import typer
from pydantic import BaseModel

from benchmarks.held_out import SUITES
from benchmarks.tables import heading, row
from core.text.names import identifiers, longest_keys, name_key, names, possible_keys, subject_of
from core.text.sentences import sentence_spans
from core.text.terms import chinese_share, phrase
from eval.suites import Suite, load_suite
from router.follow_ups.rules import resolve
from router.parts.rules import split

Lookup = Callable[[str], list[str]]
Labelled = TypeVar("Labelled", bound=BaseModel)

_CASES = Path(__file__).parent / "suites"
# Between them, these offer a person, a company, a product and a place for a rule to seize on.
_UNRELATED = [
    ("Who founded Nordvik Marine?", "Ingrid Solheim"),
    ("Where is the Kestrel made?", "Bergen"),
]
_UNRELATED_CHINESE = [("上海办公室的负责人是谁？", "裴知远"), ("上海办公室在哪里？", "静安区")]


class FollowUp(BaseModel):
    suite: str
    turns: list[tuple[str, str]]
    question: str
    holds: list[str] = []
    """What a right rewrite says. Empty if the question must be left alone."""
    lacks: list[str] = []

    def outcome(self, known_names: Lookup) -> str:
        resolved = resolve(self.question, self.turns, known_names)
        if resolved == self.question:
            return "unchanged"
        is_right = _says(resolved, self.holds) and not any(_says(resolved, [x]) for x in self.lacks)
        return "right" if self.holds and is_right else "wrong"


class ManySided(BaseModel):
    question: str
    parts: list[list[str]] = []
    """What each part says. Empty if the question must be left whole."""

    def outcome(self) -> str:
        found = split(self.question)
        if found == [self.question]:
            return "unchanged"
        is_right = len(found) == len(self.parts) and all(map(_says, found, self.parts))
        return "right" if is_right else "wrong"


def main(folder: Path) -> None:
    suites = {name: load_suite(folder / name) for name in SUITES}
    lookups = {name: _lookup(suite) for name, suite in suites.items()}
    follow_ups, many_sided = _load("follow_ups", FollowUp), _load("parts", ManySided)
    heading("Held-out cases", "Cases", "Changed rightly", "Changed wrongly", "Unchanged")
    for label, wanted in (("Follow-ups", True), ("Questions that stand alone", False)):
        _tally(label, [c.outcome(lookups[c.suite]) for c in follow_ups if bool(c.holds) == wanted])
    for label, wanted in (("Questions with parts", True), ("Questions to keep whole", False)):
        _tally(label, [case.outcome() for case in many_sided if bool(case.parts) == wanted])
    heading("Suite", "Questions", "Rewritten after unrelated turns", "Split")
    for name, suite in suites.items():
        questions = [case.question for case in suite.cases]
        rewritten = sum(resolve(q, _unrelated(q), lookups[name]) != q for q in questions)
        row(f"`{name}`", len(questions), rewritten, sum(len(split(q)) > 1 for q in questions))


def _load(name: str, model: type[Labelled]) -> list[Labelled]:
    lines = (_CASES / name / "cases.jsonl").read_text("utf-8").splitlines()
    return [model.model_validate_json(line) for line in lines]


def _lookup(suite: Suite) -> Lookup:
    """Over the names that indexing finds in titles and sentences, without embedding anything."""
    keys = {name_key(subject_of(document.title or "")) for document in suite.documents}
    for document in suite.documents:
        for start, end in sentence_spans(document.text):
            sentence = document.text[start:end]
            keys.update(map(name_key, (*names(sentence), *identifiers(sentence))))
    return lambda text: longest_keys(possible_keys(text, any_case=True) & keys)


def _unrelated(question: str) -> list[tuple[str, str]]:
    return _UNRELATED_CHINESE if chinese_share(question) else _UNRELATED


def _says(text: str, phrases: Sequence[str]) -> bool:
    return all(phrase(each).rstrip() in phrase(text) for each in phrases)


def _tally(label: str, outcomes: list[str]) -> None:
    row(label, len(outcomes), *map(outcomes.count, ("right", "wrong", "unchanged")))


if __name__ == "__main__":
    typer.run(main)
