"""Markdown as a reader sees it: without template tags, comments, link syntax or emphasis."""

import re

_CODE = re.compile(r"(```.*?```|`[^`\n]*`)", re.DOTALL)
_DESTINATION = r"\((?:[^()\s]|\([^()\s]*\))*(?: +\"[^\"\n]*\")?\)"
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"<!--(?s:.*?)-->|\{%[^\n]*?%\}|\{\{[<%][^\n]*?[>%]\}\}|\{[:#][^{}\n]*\}", ""),
        (r"</?(?:a|b|i|p|em|strong|span|div|img|sup|details|summary)(?:\s[^<>]*)?/?>", ""),
        (r"<br ?/?>", " "),
        (rf"!?\[([^\[\]]*)\]{_DESTINATION}", r"\1"),
        (r"\*\*(?=\S)([^\n]+?)\*\*", r"\1"),
        (r"\\([_*().+\-\[\]#])", r"\1"),
        (r"(?<=\S) {2,}| +$", " "),
        (r"(?<=[|:-]-)-{2,}", "-"),
        (r"\n(?: *\n)+", "\n"),
    )
]


def plain(markdown: str) -> str:
    """Code stays as it is, and so do lists and tables. A passage may start or end mid-element."""
    pieces = _CODE.split(markdown)
    for pattern, replacement in _REWRITES:
        pieces[::2] = [pattern.sub(replacement, piece) for piece in pieces[::2]]
    return "".join(pieces).strip()
