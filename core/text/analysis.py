"""A passage's terms and candidate mentions, each tied to its sentence."""

from collections import Counter
from collections.abc import Iterator, Sequence

from core.records.passages import IN_HEADING, Analysis, Mention, Sentence, caption
from core.text.acronyms import implied_acronyms, written_acronyms
from core.text.names import identifiers, name_key, names
from core.text.plain import plain
from core.text.spellings import further_terms, language_term
from core.text.terms import terms

# Raise this when a change here, or in what is imported here, alters what would be stored.
ANALYSIS_VERSION = 4
# Version 1 knows no acronyms, and no subject but the title. Earlier passages mix with later ones.
FIRST_WITH_FACTS = 3
READABLE_ANALYSES = range(1, ANALYSIS_VERSION + 1)


def analyse(
    subject: str,
    title: str,
    headings: tuple[str, ...],
    text: str,
    spans: Sequence[tuple[int, int, str]],
    path: str = "",
    language: str | None = None,
) -> Analysis:
    """`spans` holds each sentence's start, end and table header."""
    sentences, mentions = [], list(_heading_mentions(subject, title, headings))
    heading_terms = _terms(plain(caption(title, headings)), mentions[1:], language)
    heading_terms += [term for term in _terms(path, [], language) if term not in heading_terms]
    counts = Counter(heading_terms + _terms(spans[0][2], [], language))
    counts.update([language_term(language)] if language else [])
    for position, (start, end, table_header) in enumerate(spans):
        sentence = plain(text[start:end])
        named = list(_mentions(sentence, position))
        found = _terms(sentence, named, language)
        counts.update(found)
        sentences.append(Sentence(start, end, table_header, tuple(found)))
        mentions += named
    distinct = {(mention.key, mention.sentence): mention for mention in reversed(mentions)}
    return Analysis(
        tuple(heading_terms),
        tuple(sentences),
        tuple(mention for mention in reversed(distinct.values()) if mention.key),
        dict(counts),
    )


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


def _heading_mentions(subject: str, title: str, headings: tuple[str, ...]) -> Iterator[Mention]:
    yield Mention(name_key(subject), subject, "subject", IN_HEADING)
    for line in (title, *headings):
        yield from _mentions(line, IN_HEADING)


def _mentions(sentence: str, position: int) -> Iterator[Mention]:
    for identifier in identifiers(sentence):
        yield Mention(name_key(identifier), identifier, "identifier", position)
    for name in names(sentence):
        yield Mention(name_key(name), name, "name", position)
