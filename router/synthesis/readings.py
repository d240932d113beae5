"""What the built-in model is given to read. It is good on a short text and misled by a long one."""

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from core.text.terms import phrase, terms
from router.evidence import Evidence
from router.matching import Match
from router.paths.search import Path
from router.synthesis.excerpts import Line, best_line, best_lines

_PATHS_READ = 2
_PATH_ENDS_READ = 3
PASSAGES_READ = 3
_TOKENS_TOGETHER = 240
_TOKENS_ALONE = 70
_LONGEST_KEY = 5  # terms
_MOST_LOOKUPS = 3  # an answer found in more rows than this is a common value, not a key


class Excerpt(NamedTuple):
    kind: Literal["together", "path_end", "alone", "lookup"]
    lines: tuple[Line, ...]
    rests_on: tuple[Match, ...]
    """The passages that led to these lines."""
    path: Path | None = None
    known: Collection[str] = ()
    """Terms of the step before, which a row leaves out so that they can't be the answer."""

    @property
    def text(self) -> str:
        return "\n".join(
            f"{match.passage.caption}: {' '.join(line.wording(self.known) for line in lines)}"
            for match, lines in groupby(self.lines, key=lambda line: line.match)
        )


def excerpts(evidence: Evidence, size: Callable[[str], int]) -> Iterator[Excerpt]:
    """The most useful first, since a tight budget drops the last."""
    ranked = evidence.ranked

    def together(matches: tuple[Match, ...], path: Path | None) -> Excerpt:
        room = _TOKENS_TOGETHER // len(matches)
        lines = tuple(line for match in matches for line in best_lines(match, path, room, size))
        return Excerpt("together", lines, matches if path else (), path)

    yield from (together(path.matches, path) for path in evidence.paths[:_PATHS_READ])
    if not evidence.paths:
        yield together(tuple(ranked[:PASSAGES_READ]), None)
    ends = set()
    for path in evidence.paths[:_PATH_ENDS_READ]:
        source, end, bridge, shared_name = path.hops[-1]
        if (bridge or shared_name) and best_line(end, path) not in ends:
            ends.add(best_line(end, path))
            known = Line(source, bridge.anchor.sentence).sentence.terms if bridge else ()
            lines = tuple(best_lines(end, path, _TOKENS_ALONE, size))
            yield Excerpt("path_end", lines, path.matches, path, known)
    # The question may need no chain after all, so the best plain matches are read on their own too.
    plain = sorted(ranked, key=lambda match: -match.question.share(match.best_mask) - match.dense)
    for match in (
        dict.fromkeys([ranked[0], *plain[:2]]) if evidence.paths else ranked[:PASSAGES_READ]
    ):
        yield Excerpt("alone", tuple(best_lines(match, None, _TOKENS_ALONE, size)), ())


def lookup(answer: str, found_in: Line, read: Excerpt, evidence: Evidence) -> Excerpt | None:
    """Another source's line about an answer that may be only a step: a handle, code or role."""
    key, wanted = terms(answer), phrase(answer)
    if not 0 < len(key) <= _LONGEST_KEY:
        return None
    lines = [
        line
        for match in evidence.numbers
        if not match.shares_article(found_in.match)
        for place, sentence in enumerate(match.passage.analysis.sentences)
        if key[0] in sentence.terms and wanted in phrase((line := Line(match, place)).wording())
    ]
    if not 0 < len(lines) <= _MOST_LOOKUPS:
        return None
    best = min(
        lines, key=lambda line: (not line.sentence.table_header, line.sentence.terms.index(key[0]))
    )
    # Prose goes on with "she" or "it".
    goes_on = not best.sentence.table_header and best.place + 1 < len(best.match.focus)
    read_now = (best, Line(best.match, best.place + 1)) if goes_on else (best,)
    return Excerpt("lookup", read_now, (*read.rests_on, found_in.match), read.path, key)
