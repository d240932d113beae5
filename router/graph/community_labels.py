"""A community's label: its main pages or sections, and the things that it keeps naming."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count

from core.records.passages import Passage
from core.stores.entities import Caption
from core.text.names import longest_keys, name_key
from core.text.plain import plain

_TOPICS, _THINGS = 3, 2
_IS_THING = 0.7
_MOSTLY = 0.7
_TITLES_TELL_FROM = 0.4  # the share of its passages that the chosen titles cover
_LONGEST_PART, _ROOM_FOR_THINGS = 60, 80  # characters


def label(
    captions: Sequence[Caption],
    best: Sequence[Passage],
    telling: Sequence[str],
    above: Iterable[str] = (),
) -> str:
    """`telling` are its names' keys, the most telling first. `above` are its ancestors' labels."""
    taken = list(above)
    titles = Counter(filter(None, (_part(each.title) for each in captions)))
    sections = Counter(filter(None, map(_section, captions)))
    things = _things(best, telling)
    (main, share), *_ = titles.most_common(1) or [("", 0)]
    if share >= _MOSTLY * len(captions) and (taken or len(titles) == 1):
        own = Counter(_section(each) for each in captions if _part(each.title) == main)
        parts = _new_first(_commonest(own) or things, taken)
        text = f"{main}: {'; '.join(parts[:_TOPICS])}" if parts else main
    else:
        topics = _commonest(titles or sections)[:_TOPICS]
        named = "; ".join(topics)
        things = _new_first([each for each in things if each not in named], taken)
        if sum((titles or sections)[each] for each in topics) >= _TITLES_TELL_FROM * len(captions):
            has_room = things and len(named) <= _ROOM_FOR_THINGS
            text = f"{named} ({', '.join(things[:_THINGS])})" if has_room else named
        else:
            text = ": ".join(filter(None, (", ".join(things[:_TOPICS]), named)))
    text = text or best[0].document_id
    further = (f"{text}; {each}" for each in (*sections, *things, *titles) if each not in text)
    numbered = (f"{text}, part {number}" for number in count(1))
    return next(each for ways in ([text], further, numbered) for each in ways if each not in taken)


def _things(passages: Sequence[Passage], telling: Sequence[str]) -> list[str]:
    """Names before identifiers, which say little. Those of one passage say little too."""
    mentions = [
        m for each in passages for m in each.analysis.mentions if m.probability >= _IS_THING
    ]
    found = {mention.key: mention for mention in reversed(mentions)}
    spread = Counter(key for each in passages for key in {m.key for m in each.analysis.mentions})
    keys = [key for key in telling if key in found and found[key].kind != "subject"]
    whole = longest_keys(keys)
    keys.sort(key=lambda key: (found[key].kind == "identifier", spread[key] == 1, " " not in key))
    return [_part(found[key].name) for key in keys if key in whole]


def _section(caption: Caption) -> str:
    below = [each for each in caption.headings if name_key(each) != name_key(caption.title)]
    return _part(below[0]) if below else ""


def _commonest(counts: Counter[str]) -> list[str]:
    return sorted(filter(None, counts), key=lambda each: (-counts[each], each))


def _new_first(parts: list[str], taken: list[str]) -> list[str]:
    return sorted(parts, key=lambda part: any(part in each for each in taken))


def _part(markdown: str) -> str:
    text = " ".join(plain(markdown).split())
    return text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART].rstrip()}…"
