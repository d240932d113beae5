"""Facts: what a table's cell, or a model reading a passage, says about one thing.

Both kinds are queried as tables. A model's facts about things of one type are a table with a row
for each thing and a column for each relation.
"""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from core.records.documents import digest

EXTRACTED = "type:"
"""Starts the id of such a table."""
NAME = "name"
"""Its first column."""

Kind = Literal["text", "number", "date"]


class Fact(NamedTuple):
    passage_id: int
    document_id: str
    table_id: str
    record: str
    """Tells its row from the table's others."""
    head: str
    head_key: str
    relation: str
    relation_key: str
    tail: str
    tail_key: str
    magnitude: float | None
    """The tail as a number, or as a date's timestamp."""
    start_offset: int
    """Of its quote, in the passage's text."""
    end_offset: int
    valid_from: float | None
    """As stated, or else its document's date."""
    valid_to: float | None = None
    """As stated. Where a newer fact closes it, that is worked out when it is read."""
    is_single: bool = False
    """The head has one such tail at a time."""
    is_alias: bool = False
    """The tail is another name of the head."""
    tail_type: str = ""

    @property
    def is_extracted(self) -> bool:
        return self.table_id.startswith(EXTRACTED)

    @property
    def head_type(self) -> str | None:
        return self.table_id.removeprefix(EXTRACTED) if self.is_extracted else None

    @property
    def only_names(self) -> bool:
        return self.head_key == self.tail_key


class Column(BaseModel):
    name: str
    key: str
    kind: Kind
    unit: str = ""
    is_unique: bool = False
    is_clean: bool = True
    """Every figure in it was read, in one unit, so it can be compared and added."""
    values: dict[str, str] = {}
    """By key: all of them, unless `is_sample`."""
    is_sample: bool = False
    low: float | None = None
    high: float | None = None


class FactTable(BaseModel):
    """One document's."""

    id: str
    document_id: str
    title: str
    context: str = ""
    """Other words that may be used of it: its file's name, and names in the text before it."""
    date: float | None = None
    columns: list[Column]
    """The first names the rows, and no row lacks it."""
    alias: str | None = None
    """The key of a column that is shown beside that one: their identifiers, or what they are."""

    @property
    def shape(self) -> str:
        """The same for tables whose rows can be counted together."""
        if self.id.startswith(EXTRACTED):
            return self.id
        return digest(sorted(column.key for column in self.columns))[:16]


class Statement(BaseModel):
    """A fact as a model gave it, once its quote has been found."""

    head: str
    head_type: str
    relation: str
    tail: str
    tail_type: str
    is_single: bool = False
    valid_from: float | None = None
    valid_to: float | None = None
    start: int
    """Of its quote, in the window."""
    end: int


class Extraction(NamedTuple):
    """What a model found in one window of a document. It has been paid for, so it is kept."""

    document_id: str
    key: str
    """A digest of the window."""
    recipe: str
    """A digest of the model and the schema."""
    statements: list[Statement]
    passages: int | None = None
    """How many start in the window. None until the document has been indexed with these."""
