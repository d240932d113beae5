"""One question's result on one route: a line of `records.jsonl`."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from core.errors import InvalidInput
from core.text.files import parse_jsonl, read_text
from eval.suites.format import RIGHT_ROUTE
from router.contracts.response import Attempt, Usage
from router.contracts.routing import AUTO_ROUTES, RoutingSignals

RECORDS_FILE = "records.jsonl"

QuestionKey = tuple[str, str | None, str]


class Outcome(BaseModel):
    """One route's try. Its answer is scored even if its support was too low for it to stand."""

    route: str
    answer: str | None
    support: float | None
    accuracy: float | None
    net: float | None = None
    """1 if the answer is right, and -1 if it is wrong."""
    usage: Usage
    latency_ms: float


class Excerpt(BaseModel):
    number: int
    document_id: str
    caption: str
    text: str
    cited: bool


class Record(BaseModel):
    """A figure that doesn't apply is null. Fields added since the first release have defaults."""

    suite: str
    id: str | None
    question: str
    type: str
    subtype: str | None
    route: str
    """As asked for: `auto`, a route's name or `flow:NAME`."""
    first_route: str
    final_route: str
    probabilities: dict[str, float] = {}
    attempts: list[Attempt] = []
    status: str
    """The response's status, or `failed` if there was none."""
    error: str | None = None
    answer: str | None = None
    answers: list[str] | None
    retrieved: list[str] = []
    """The document of each of the five best passages."""
    cited: list[str] = []
    warnings: list[str] = []
    recall_at_2: float | None = None
    recall_at_5: float | None = None
    accuracy: float | None = None
    right: float | None = None
    wrong: float | None = None
    net: float | None = None
    """Right minus wrong. An abstention is neither."""
    exact_match: float | None = None
    f1: float | None = None
    rouge_l: float | None = None
    judge_accuracy: float | None = None
    citation_precision: float | None = None
    abstained: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost_usd: float | None = None
    judge_tokens: int | None = None
    judge_cost_usd: float | None = None
    latency_ms: float | None = None
    stages_ms: dict[str, float] = {}
    route_accuracy: float | None = None
    signals: RoutingSignals | None = None
    shipped_probabilities: dict[str, float] = {}
    """Before a collection's own router corrected them."""
    outcomes: list[Outcome] = []
    evidence: list[Excerpt] = []
    """Of a miss: the passages that it rested on."""
    missing: list[str] = []
    """The quotes or supporting documents that those passages lacked."""

    @property
    def question_key(self) -> QuestionKey:
        return self.suite, self.id, self.question

    @property
    def right_route(self) -> str | None:
        return route if (route := RIGHT_ROUTE.get(self.type)) in AUTO_ROUTES else None

    @property
    def tokens(self) -> int | None:
        if self.prompt_tokens is None or self.completion_tokens is None:
            return None
        return self.prompt_tokens + self.completion_tokens

    @property
    def is_miss(self) -> bool:
        if self.accuracy is None:
            return bool(self.error) or (self.recall_at_5 is not None and self.recall_at_5 < 1)
        return self.accuracy == 0 or bool(self.wrong)


def read_records(path: Path) -> list[Record]:
    """From an eval's folder, or its records file."""
    file = path / RECORDS_FILE if path.is_dir() else path
    if not file.exists():
        raise InvalidInput(
            f"{file} doesn't exist. Give the folder that `trivium eval --out` wrote."
        )
    if records := list(parse_jsonl(read_text(file), str(file), Record)):
        return records
    raise InvalidInput(f"{file} holds no records. Run `trivium eval` again.")


def by_question(records: Iterable[Record]) -> dict[QuestionKey, dict[str, Record]]:
    """Each question's records, by the route that was asked for."""
    found: dict[QuestionKey, dict[str, Record]] = {}
    for record in records:
        found.setdefault(record.question_key, {})[record.route] = record
    return found
