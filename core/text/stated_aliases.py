"""Where a line says that one name stands for another: in brackets, in words, or in a row."""

import re
from collections.abc import Iterator, Sequence

from core.records.passages import EntityType
from core.text.candidates import Line
from core.text.names import Span
from core.text.sentences import cells
from core.text.terms import HAN_RUN, STOPWORDS, words

_OPENING = re.compile(r" ?[(（<](?:the |or )?[\"“]?")
_CLOSING = re.compile(r"[\"”]?[)）>]")
_ALSO = re.compile(
    r",? ?[(（]?(?:also known as|also called|aka|formerly|trading as|又称|简称) ?[\"“]?"
)
_HANDLE_COLUMN = re.compile(
    r"(?:chat |slack |github |work )?(?:handle|slack|github|chat|user ?name|login|e-?mail)"
    r"(?: name| id| address)?|.{0,4}(?:账号|昵称|用户名|邮箱)",
    re.IGNORECASE,
)

Thing = tuple[Span, EntityType]


def stated_aliases(
    line: Line, text: str, things: Sequence[Thing], spans: Sequence[Span]
) -> Iterator[tuple[Span, Span]]:
    """Each alias, with the name that it stands for. `things` are the accepted among `spans`."""
    types = dict(things)
    for name, type_ in things:
        also, opening = _ALSO.match(text, name.end), _OPENING.match(text, name.end)
        for other in spans if also or opening else ():
            if also and other.start == also.end() and other in types:
                yield other, name
            elif opening and other.start == opening.end() and _CLOSING.match(text, other.end):
                if _stands_for(other, name, type_) or _translates(other, name, types):
                    yield other, name
                elif other in types and _stands_for(name, other, types[other]):
                    yield name, other
    if line.table_header:
        yield from _in_row(line.table_header, text, things)


def abbreviates(short: str, name: str) -> bool:
    """HSB and Harbour Safety Board, with or without the initials of any small words."""
    if len(short) < 2 or sum(map(str.isupper, short)) < 2 or len(parts := words(name)) < 2:
        return False
    initials = (
        f"{re.escape(word[0])}{'?' if word in STOPWORDS or len(word) < 3 else ''}" for word in parts
    )
    return bool(re.fullmatch("".join(initials), "".join(words(short))))


def _stands_for(alias: Span, name: Span, type_: EntityType) -> bool:
    if _is_address(alias):
        return type_ == "person" and not _is_address(name)
    return abbreviates(alias.text, name.text)


def _translates(other: Span, name: Span, types: dict[Span, EntityType]) -> bool:
    """But the brackets in "Wen Ruolan (昆山)" say where she is."""
    if bool(HAN_RUN.search(other.text)) == bool(HAN_RUN.search(name.text)):
        return False
    is_plain = other.form == "bracketed" or (
        other.form.startswith("nr") and types[name] == "person"
    )
    return types[name] != "identifier" and (is_plain or types.get(other) == types[name])


def _in_row(header: str, text: str, things: Sequence[Thing]) -> Iterator[tuple[Span, Span]]:
    """A column of handles is that of the row's one person. "Manager" or "Owner" is no such."""
    people = [span for span, type_ in things if type_ == "person" and not _is_address(span)]
    columns = cells(header)
    if not people:
        return
    own, *others = (text.count("|", 1, span.start) for span in people)
    if own > 1 or (own == 1 and any(column != own for column in others)):
        return
    if own == 1 and not re.search(r"name|姓名", columns[own] if columns[1:] else "", re.IGNORECASE):
        return
    for span, _ in things:
        column = "".join(columns[text.count("|", 1, span.start) :][:1])
        if _is_address(span) and _HANDLE_COLUMN.fullmatch(column):
            yield span, people[0]


def _is_address(span: Span) -> bool:
    return "@" in span.text
