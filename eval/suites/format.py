"""Suites: a corpus, and questions about it with their accepted answers."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field

from core.errors import InvalidInput
from core.records.documents import Document, digest, number_as_text
from core.records.filters import Filter
from core.text.files import parse_jsonl, parse_record, read_text
from core.validation import Text
from eval.suites.sheets import read_sheet
from indexers.contracts import FileLimits
from indexers.pipeline.ingest_plan import gather
from indexers.sources.listing import Finder
from router.contracts.request import InputValue
from router.contracts.settings import MAX_QUERY_CHARACTERS

RIGHT_ROUTE = {
    "single_hop": "vector",
    "multi_hop": "graph",
    "comparison": "graph",
    "summary": "long_context",
    "global": "global",
    "aggregate": "facts",
}
SUMMARY_TYPES = ("summary", "focused_summary", "global")
_QUESTION_FILES = ("questions.jsonl", "questions.csv")
_SAMPLE_SEED = 13


def _as_list(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


_Item = Annotated[Text, BeforeValidator(number_as_text)]
_Alternatives = Annotated[list[_Item], BeforeValidator(_as_list), Field(min_length=1)]
_Items = Annotated[list[_Item] | None, BeforeValidator(_as_list)]


class Case(BaseModel):
    """One question. Fields other than these are the suite's own business."""

    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    id: _Item | None = None
    question: Text = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS)
    answers: _Items = Field(None, validation_alias=AliasChoices("answers", "answer"))
    """Empty if the question is unanswerable; None if it is unlabelled."""
    parts: list[_Alternatives] | None = Field(None, exclude_if=lambda parts: not parts)
    """For each thing that is asked, the ways of saying it. An answer must hold one of each."""
    wrong: _Items = Field(None, exclude_if=lambda phrases: not phrases)
    """Phrases that make an answer wrong, whatever else it says."""
    type: Text | None = None
    subtype: Text | None = None
    supporting: _Items = None
    quotes: _Items = None
    scope: _Items = None
    inputs: dict[str, InputValue] = Field({}, exclude_if=lambda inputs: not inputs)
    """For a flow that declares them."""

    @property
    def kind(self) -> str:
        return self.type or "untyped"

    @property
    def accepted(self) -> list[str] | None:
        if self.parts and not self.answers:
            return self.parts[-1]
        return [] if self.answers is None and self.type == "unanswerable" else self.answers

    @property
    def is_summary(self) -> bool:
        return self.type in SUMMARY_TYPES

    @property
    def filter(self) -> Filter:
        return Filter(document_ids=self.scope or None)


@dataclass(frozen=True)
class Suite:
    name: str
    documents: list[Document]
    cases: list[Case]

    @property
    def fingerprint(self) -> str:
        return digest(self.name, [each.model_dump() for each in (*self.documents, *self.cases)])


def is_suite(folder: Path) -> bool:
    return any((folder / name).exists() for name in _QUESTION_FILES)


def load_suite(folder: Path) -> Suite:
    file = _either(folder, *_QUESTION_FILES)
    cases = read_cases(read_text(file), str(file))
    documents = _documents(_either(folder, "corpus.jsonl", "corpus"))
    known = {document.id for document in documents}

    def find(id_: str) -> str | None:
        return next((each for each in (id_, f"corpus/{id_}") if each in known), None)

    return Suite(folder.resolve().name, documents, numbered(cases, find, str(folder)))


def read_cases(text: str, name: str) -> list[Case]:
    """From a spreadsheet, or from JSONL."""
    if name.lower().endswith((".csv", ".tsv")):
        cases = [parse_record(fields, place, Case) for place, fields in read_sheet(text, name)]
    else:
        cases = list(parse_jsonl(text, name, Case))
    if not cases:
        raise InvalidInput(f"{name} holds no questions.")
    return cases


def numbered(cases: Sequence[Case], find: Callable[[str], str | None], place: str) -> list[Case]:
    """Each with an id, and with its documents' ids as `find` says that the corpus has them."""

    def resolve(document_id: str, number: int) -> str:
        if found := find(document_id):
            return found
        raise InvalidInput(
            f"{place}: question {number} names document {document_id!r}, which isn't in the corpus."
        )

    complete = []
    for number, case in enumerate(cases, start=1):
        ids = {"supporting": case.supporting, "scope": case.scope}
        resolved = {k: [resolve(id_, number) for id_ in v] for k, v in ids.items() if v}
        complete.append(case.model_copy(update={"id": case.id or str(number), **resolved}))
    return complete


def sample(cases: Sequence[Case], limit: int | None) -> list[Case]:
    """A seeded sample in which each type keeps its share. A larger limit only adds to it."""
    by_type = defaultdict(list)
    for index, case in enumerate(cases):
        by_type[case.kind].append(index)
    turns = []
    for indices in by_type.values():
        random.Random(_SAMPLE_SEED).shuffle(indices)
        turns += [(place / len(indices), index) for place, index in enumerate(indices)]
    return [cases[index] for index in sorted(index for _, index in sorted(turns)[:limit])]


def _either(folder: Path, *names: str) -> Path:
    if found := [folder / name for name in names if (folder / name).exists()]:
        return found[0]
    raise InvalidInput(f"{folder} isn't a suite: it holds neither {' nor '.join(names)}.")


def _documents(corpus: Path) -> list[Document]:
    plan = gather(Finder().find([corpus]), {}, FileLimits())
    if plan.problems:
        raise InvalidInput("\n".join(plan.problems))
    return [document.model_copy(update={"origin": None}) for document in plan.documents]
