"""Plain text, Markdown, reStructuredText and source code."""

import json
import re
from datetime import date
from typing import Any

import yaml

from core.records.documents import MAX_METADATA_CHARACTERS, Document, Metadata
from indexers.contracts import Content, File
from indexers.parsers import markup

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
_RULE = r"""[=\-~^"'`#*+_]{3,}"""
_RST_TITLE = re.compile(rf"(?:({_RULE}) *\n *)?(\S.*)\n({_RULE}) *(?:\n|$)")


class _FrontMatterLoader(yaml.SafeLoader):  # type: ignore[misc]
    """Takes values as their writer meant them: `NO`, `0123` and `12:30` stay text."""

    yaml_implicit_resolvers: dict[str, list[tuple[str, re.Pattern[str]]]] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few lines of them can expand to gigabytes
            raise yaml.YAMLError("it uses an alias")
        return super().compose_node(parent, index)


for _tag, _pattern in {
    "bool": "[Tt]rue|TRUE|[Ff]alse|FALSE",
    "null": "~|null|",
    "int": "-?(0|[1-9][0-9]{0,17})",
    "float": r"-?(0|[1-9][0-9]{0,17})\.[0-9]+",
}.items():
    _FrontMatterLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None
    )


def read_plain(file: File) -> Content:
    return Content(file.text())


def read_markdown(file: File) -> Content:
    """Front matter stays in the text too, where a question can find it."""
    text = file.text()
    found = _FRONT_MATTER.match(text[:MAX_METADATA_CHARACTERS])
    try:
        metadata = _front_matter(found[1]) if found else {}
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        cause = markup.one_line(str(getattr(error, "problem", None) or error))[:200]
        return Content(text, warnings=[f"its front matter isn't usable as metadata ({cause})."])
    title = metadata.get("title")
    return Content(text, str(title) if isinstance(title, str | int) else "", metadata)


def read_rst(file: File) -> Content:
    """Its titles become headings, at levels in the order that their styles first appear."""
    styles: dict[tuple[bool, str], int] = {}
    parts = []
    for block in re.split(r"\n[ \t]*\n", file.text()):
        block = block.lstrip("\n")
        if title := _RST_TITLE.match(block):
            level = styles.setdefault((bool(title[1]), title[3][0]), len(styles) + 1)
            parts.append(markup.heading(title[2], level))
            block = block[title.end() :]
        parts.append(markup.paragraph(block))
    return Content(markup.blocks(parts))


def read_code(file: File) -> Content:
    return Content(markup.verbatim(file.text()), file.id.rpartition("/")[2])


def _front_matter(source: str) -> Metadata:
    fields = yaml.load(source, _FrontMatterLoader)
    if not isinstance(fields, dict):  # text between two rules
        return {}
    return Document(
        text="-", metadata=json.loads(json.dumps(fields, default=date.isoformat))
    ).metadata
