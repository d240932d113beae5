"""A passage's terms and candidate mentions, each tied to its sentence."""

from collections import Counter
from collections.abc import Mapping, Sequence

from core.records.passages import IN_HEADING, Analysis, Mention, Sentence, caption
from core.text.acronyms import implied_acronyms, written_acronyms
from core.text.candidates import Line
from core.text.plain import plain
from core.text.spellings import further_terms, language_term
from core.text.terms import terms

# Raise this when a change here, or in what is imported here, alters what would be stored.
ANALYSIS_VERSION = 4
# Version 1 knows no acronyms, and no subject but the title. Earlier passages mix with later ones.
FIRST_WITH_FACTS = 3
READABLE_ANALYSES = range(1, ANALYSIS_VERSION + 1)

Spans = Sequence[tuple[int, int, str]]
"""Each sentence's start, end and table header."""
Recognised = Mapping[Line, Sequence[Mention]]
"""The mentions in each line of a document, which don't yet say their sentence."""


def lines_of(
    subject: str, title: str, headings: tuple[str, ...], text: str, spans: Spans
) -> list[Line]:
    """Where a passage's mentions are looked for."""
    return [*_heading_lines(subject, title, headings), *_text_lines(text, spans)]


def analyse(
    subject: str,
    title: str,
    headings: tuple[str, ...],
    text: str,
    spans: Spans,
    recognised: Recognised,
    path: str = "",
    language: str | None = None,
) -> Analysis:
    mentions = [*_heading_mentions(_heading_lines(subject, title, headings), recognised)]
    sentences, heading_terms = [], _terms(plain(caption(title, headings)), mentions, language)
    heading_terms += [term for term in _terms(path, [], language) if term not in heading_terms]
    counts = Counter(heading_terms + _terms(spans[0][2], [], language))
    counts.update([language_term(language)] if language else [])
    for position, line in enumerate(_text_lines(text, spans)):
        named = _mentions(line, position, recognised)
        found = _terms(plain(line.markdown), named, language)
        counts.update(found)
        sentences.append(Sentence(*spans[position], tuple(found)))
        mentions += named
    distinct = {(mention.key, mention.sentence): mention for mention in reversed(mentions)}
    kept = tuple(reversed(distinct.values()))
    return Analysis(tuple(heading_terms), tuple(sentences), kept, dict(counts))


def name_terms(analysis: Analysis) -> set[str]:
    """The terms that this passage writes as part of a name or an identifier."""
    in_body = (mention.name for mention in analysis.mentions if mention.sentence != IN_HEADING)
    written = "\n".join(in_body)
    return analysis.term_counts.keys() & [*terms(written), *written_acronyms(written)]


def entity_links(analysis: Analysis, position: int) -> dict[str, bool]:
    """The entities mentioned, and whether the passage opens an article about each."""
    subjects = {mention.key for mention in analysis.mentions if mention.kind == "subject"}
    opens = position == analysis.article_start
    return {m.key: opens and m.key in subjects for m in analysis.mentions}


def _terms(text: str, mentions: Sequence[Mention], language: str | None) -> list[str]:
    own = terms(text)
    return own + _acronyms(mentions, text) + further_terms(text, own, language)


def _acronyms(mentions: Sequence[Mention], text: str) -> list[str]:
    implied = (term for m in mentions if m.kind == "name" for term in implied_acronyms(m.name))
    return list(dict.fromkeys([*written_acronyms(text), *implied]))


def _heading_lines(subject: str, title: str, headings: tuple[str, ...]) -> list[Line]:
    return [Line(subject, "subject"), *(Line(each, "heading") for each in (title, *headings))]


def _text_lines(text: str, spans: Spans) -> list[Line]:
    return [Line(text[start:end], "text", table_header) for start, end, table_header in spans]


def _heading_mentions(lines: Sequence[Line], recognised: Recognised) -> list[Mention]:
    return [mention for line in lines for mention in _mentions(line, IN_HEADING, recognised)]


def _mentions(line: Line, position: int, recognised: Recognised) -> list[Mention]:
    return [mention._replace(sentence=position) for mention in recognised[line]]
