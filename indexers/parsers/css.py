"""What a page's own styles hide or strike out."""

import re
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

STRUCK = "data-struck"

_HIDES = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_SHOWS = re.compile(r"(?<![\w-])(display\s*:(?!\s*none)|visibility\s*:\s*visible)", re.IGNORECASE)
_STRIKES = re.compile("line-through", re.IGNORECASE)
# Comments, and the rules for print or for some screens.
_NOT_RULES = re.compile(
    r"/\*.*?\*/|<!--|-->|@[^{};]*+(?:;|\{(?:[^{}]++|\{[^{}]*+\})*+\})", re.DOTALL
)
_MOST_HIDDEN = 0.9  # of a page's text; more is hidden only until a script has loaded


def apply(page: LexborHTMLParser, stylesheet: str) -> None:
    """Sets `hidden` and `STRUCK` on elements. A rule that shows one outweighs any that hides it."""
    own = (style.text() for style in page.css("style:not([media=print])"))
    rules = [r.partition("{") for r in _NOT_RULES.sub("", " ".join([stylesheet, *own])).split("}")]
    styles = [(node, node.attrs.sget("style")) for node in page.css("[style]")]

    def matching(declaration: re.Pattern[str]) -> tuple[set[LexborNode], set[LexborNode]]:
        by_rule: set[LexborNode] = set()
        for selector, _, declarations in rules:
            with suppress(SelectolaxError):
                by_rule.update(page.css(selector) if declaration.search(declarations) else ())
        return by_rule, {node for node, style in styles if declaration.search(style)}

    by_rule, inline = matching(_HIDES)
    by_rule = by_rule and by_rule.difference(*matching(_SHOWS))
    most = _MOST_HIDDEN * len(page.body.text(strip=True)) if by_rule and page.body else 0
    for node in inline | {node for node in by_rule if len(node.text(strip=True)) <= most}:
        node.attrs["hidden"] = ""
    for node in set().union(*matching(_STRIKES)):
        node.attrs[STRUCK] = ""
