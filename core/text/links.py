"""The links that authors make between their own pages."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote, urldefrag, urljoin

_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\(<?((?:[^()\s>]|\([^()\s]*\))+)>?(?: +\"[^\"\n]*\")?\)")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)


class PageLink(NamedTuple):
    start: int
    text: str
    document_id: str
    """The id that the page has, if it is in the collection."""
    section: str
    """What follows `#`."""

    @property
    def possible_ids(self) -> list[str]:
        """A site's generator drops a page's suffix or changes it, and serves a folder's index."""
        bare = self.document_id.removesuffix(".html").rstrip("/")
        endings = ".md", ".html", "/README.md", "/index.md", "/index.html"
        return [self.document_id, *(bare + ending for ending in endings)]


def page_links(markdown: str, document_id: str) -> Iterator[PageLink]:
    """`document_id` is that of the page that holds the text."""
    for link in _LINK.finditer(markdown):
        try:
            address, section = urldefrag(link[2])
            target = _resolved(address, document_id)
        except ValueError:  # not an address
            continue
        yield PageLink(link.start(), link[1], target, unquote(section))


def _resolved(address: str, document_id: str) -> str:
    if not address or _SCHEME.match(address) or _SCHEME.match(document_id):
        return urljoin(document_id, address)
    return posixpath.normpath(posixpath.join(posixpath.dirname(document_id), unquote(address)))
