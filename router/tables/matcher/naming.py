"""Whether some of a question's words name a column, or a table's rows."""

import re
from functools import lru_cache
from typing import NamedTuple

from core.records.facts import Column
from core.text.terms import HAN_RUN, STOPWORDS
from router.tables.lexicon import Phrase, are_akin, holds, name_stems
from router.tables.schema import Dataset

# How much of a column's name a word counts for, if it names the column only in that way.
BY_SYNONYM, BY_UNIT, _BY_PREFIX = 0.4, 0.3, 0.8
_BRACKETS = re.compile(r"[(（\[].*")


class ColumnName(NamedTuple):
    whole: Phrase
    """With its unit."""
    core: Phrase
    """Up to any bracket."""
    content: Phrase
    """The core's telling words."""

    def share(self, said: Phrase) -> float:
        """How much of the name this is. 0 unless all of it is in the name."""
        whole, core, content = self
        if HAN_RUN.match(said[0]):
            is_part = holds(whole, said) and (len(said) > 1 or said in (core, whole[len(core) :]))
            if not is_part:
                return 0
            if holds(core, said):
                return len(said) / len(core)
            return BY_UNIT * len(said) / (len(whole) - len(core) or 1)
        if said[0] in STOPWORDS and said != core[: len(said)]:
            return 0
        if set(said) <= set(whole) and (said[-1] not in STOPWORDS or said == core):
            return sum(word in said for word in content) / (len(content) or 1) or BY_UNIT
        is_akin = len(said) == 1 and any(are_akin(said[0], word) for word in content)
        return _BY_PREFIX / len(content) if is_akin else 0


def name_of(column: Column) -> ColumnName:
    return _column_name(column.name, column.unit)


@lru_cache(maxsize=10_000)
def _column_name(name: str, unit: str) -> ColumnName:
    core = name_stems(_BRACKETS.sub("", name))
    content = tuple(word for word in core if word not in STOPWORDS)
    return ColumnName(name_stems(f"{name} {unit}"), core, content or core)


def is_noun_for(said: Phrase, dataset: Dataset) -> bool:
    if HAN_RUN.match(said[0]):
        return len(said) > 1 and any(holds(noun, said) for noun in dataset.nouns)
    return any(said in (noun, noun[-1:]) for noun in dataset.nouns)
