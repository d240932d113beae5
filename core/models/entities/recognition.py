"""A document's mentions: the candidates that a small network takes for things, with their types."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Literal, NamedTuple, get_args

import numpy as np

from core.models.entities.features import DocumentCandidates, Features, Reading
from core.models.entities.lexicon import Lexicon
from core.models.network import Matrix, Network, softmax
from core.records.passages import EntityType, Mention
from core.text.candidates import GUESSED_FORMS, IDENTIFIER_FORMS, Line
from core.text.names import Span, name_key
from core.text.stated_aliases import stated_aliases

TYPES: tuple[EntityType, ...] = get_args(EntityType)
"""The network's classes, in order. One more, the last, is for what is no thing."""

_JUNK_BELOW = 0.05
_ACCEPTED = 0.5
_BONUS_A_CHARACTER = 0.01  # of two likely names that overlap, the longer is the whole
_ROWS_AT_A_TIME = 2000
_COLUMN_FROM, _COLUMN_SHARE = 4, 0.75
_CONFUSED = frozenset({"person", "organisation", "place", "product"})


class Judgement(NamedTuple):
    type: EntityType
    probability: float


@dataclass(frozen=True)
class EntityModel:
    lexicon: Lexicon
    network: Network

    def recognise(self, lines: Iterable[Line]) -> dict[Line, list[Mention]]:
        """The lines are one document's, in order."""
        document = DocumentCandidates(lines, self.lexicon)
        names, judged = list(document.places), dict[str, Judgement]()
        for start in range(0, len(names), _ROWS_AT_A_TIME):
            batch = names[start : start + _ROWS_AT_A_TIME]
            judged.update(zip(batch, self.judge([*map(document.features, batch)]), strict=True))
        judged |= dict(_typed_by_column(document.readings.values(), judged))
        return {line: _mentions(reading, judged) for line, reading in document.readings.items()}

    def judge(self, candidates: Sequence[Features]) -> Iterator[Judgement]:
        shares = softmax(self.network.logits(as_rows(candidates, self._columns)))
        types, things = shares[:, :-1].argmax(axis=1), (1 - shares[:, -1]).round(2)
        return map(Judgement, (TYPES[each] for each in types), things.tolist())

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.network.features)}


@cache
def shipped_model() -> EntityModel:
    lexicon, weights = (
        files("core.models.entities").joinpath(name).read_text("utf-8")
        for name in ("lexicon.json", "weights.json")
    )
    return EntityModel(Lexicon.from_json(lexicon), Network.from_json(weights, _named_in(weights)))


def recognise(lines: Iterable[Line]) -> dict[Line, list[Mention]]:
    return shipped_model().recognise(lines)


def as_rows(candidates: Sequence[Features], columns: Mapping[str, int]) -> Matrix:
    """A feature that has no column is left out."""
    rows = np.zeros((len(candidates), len(columns)))
    for row, features in zip(rows, candidates, strict=True):
        known = features.keys() & columns.keys()
        row[[columns[name] for name in known]] = [features[name] for name in known]
    return rows


def _named_in(weights: str) -> list[str]:
    return list(json.loads(weights)["features"])


def _typed_by_column(
    readings: Iterable[Reading], judged: Mapping[str, Judgement]
) -> Iterator[tuple[str, Judgement]]:
    """In a column of people, Devon Marsh is no place."""
    columns = defaultdict[tuple[str, int], dict[str, Judgement]](dict)
    for line, text, spans, _ in readings:
        for span in spans if line.table_header else ():
            judgement = judged[span.text]
            fills = text.endswith("| ", 0, span.start) and text.startswith(" |", span.end)
            if fills and judgement.probability >= _ACCEPTED and judgement.type in _CONFUSED:
                columns[line.table_header, text.count("|", 0, span.start)][span.text] = judgement
    for names in columns.values():
        [(type_, count)] = Counter(each.type for each in names.values()).most_common(1)
        if count >= max(_COLUMN_FROM, _COLUMN_SHARE * len(names)):
            yield from ((name, each._replace(type=type_)) for name, each in names.items())


def _mentions(reading: Reading, judged: Mapping[str, Judgement]) -> list[Mention]:
    """Of names that overlap, one is the thing. The others stay, if at all, only as links."""

    def merit(span: Span) -> float:
        # A sentence's first word is capitalised anyway, so leaving it out costs nothing.
        length = span.end if span.form in ("rest", "second") else len(span.text)
        return judged[span.text].probability + _BONUS_A_CHARACTER * length

    chosen: list[Span] = []
    for span in sorted(reading.spans, key=merit, reverse=True):
        is_free = all(span.end <= other.start or other.end <= span.start for other in chosen)
        if is_free and judged[span.text].probability >= _ACCEPTED:
            chosen.append(span)
    things = [(span, judged[span.text].type) for span in sorted(chosen)]
    aliases = dict(stated_aliases(reading.line, reading.text, things, reading.spans))
    found = []
    for span in reading.spans:
        mention = Mention(name_key(span.text), span.text, _kind(span), 0, *judged[span.text])
        if name := aliases.get(span):
            in_row = bool(reading.line.table_header) and "@" in span.text
            mention = mention._replace(
                probability=judged[name.text].probability,
                type=judged[name.text].type,
                alias_of=name_key(name.text),
                stated_as="alias in table" if in_row else "alias in text",
            )
        elif span not in chosen:
            if not _is_link(span, reading.line, mention.probability):
                continue
            if mention.probability >= _ACCEPTED:
                mention = mention._replace(probability=0)
        found.append(mention)
    return [mention for mention in found if mention.key]


def _is_link(span: Span, line: Line, probability: float) -> bool:
    """The path search gains from doubtful names too, so only plain junk is withheld from it."""
    if span.form in GUESSED_FORMS:
        return False
    is_often_junk = span.form == "label" or (
        span.form in ("capitals", "rest") and (line.role == "heading" or " " not in span.text)
    )
    return probability >= _JUNK_BELOW or not is_often_junk


def _kind(span: Span) -> Literal["subject", "name", "identifier"]:
    if span.form == "subject":
        return "subject"
    return "identifier" if span.form in IDENTIFIER_FORMS else "name"
