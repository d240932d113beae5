"""The connector for a web site: the pages in its sitemap (https://www.sitemaps.org/protocol.html)."""

import mimetypes
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

import httpx
import webencodings

from core.records.documents import digest
from indexers.contracts import Download, Omission, SourceItem
from indexers.parsers.formats import document_id, is_readable
from indexers.sources.connectors import Visit
from indexers.sources.web import Site, site_of

_SITEMAP_BYTES = 50 * 1024 * 1024  # the protocol's limit
_MOST_SITEMAPS = 1000
_GZIP = b"\x1f\x8b"
_UNTYPED = ("", "application/octet-stream", "text/plain")
_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/plain": ".txt",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
}
_NO_PAGES = ("audio/", "video/", "image/", "application/zip", "application/x-tar")


class _Entry(NamedTuple):
    url: httpx.URL
    lastmod: str


def connect(visit: Visit) -> Iterator[SourceItem | Omission]:
    site = Site(visit)
    pages: dict[httpx.URL, str] = {}
    for found in _walk(site, visit):
        if isinstance(found, Omission):
            yield found
        else:
            pages[found.url] = max(found.lastmod, pages.get(found.url, ""))
    taken: set[str] = set()
    for url in sorted(pages, key=lambda url: (not site.holds(url), str(url))):
        path = _path(url, taken)
        taken.add(path)
        if not visit.wants(path):
            yield Omission(path)
        elif not site.holds(url):
            yield Omission(
                path, f"{path} is on {site_of(url)}, off the site, so it wasn't fetched."
            )
        else:
            visit.pause()
            version = pages[url] if _is_final(pages[url]) else _validator(site, url)
            take = partial(_download, site, PurePosixPath(path).suffix.lower(), visit)
            read = partial(site.fetch, "GET", url, take)
            yield SourceItem(path, read, version, url=_link(url, site.home))


def _walk(site: Site, visit: Visit) -> Iterator[_Entry | Omission]:
    home = site.home
    first = home.copy_with(path=f"{home.path}sitemap.xml") if home.path.endswith("/") else home
    sitemaps = [first]
    for url in sitemaps:  # which grows
        visit.pause()
        try:
            is_index, entries = _parse(site.fetch("GET", url, partial(_sitemap, site)), url)
            if not entries:
                raise OSError("it lists nothing")
        except OSError as error:
            if url is first or isinstance(error, ConnectionError):
                raise
            yield Omission(_as_folder(url), f"The sitemap {url.path} can't be read: {error}.")
            continue
        if not is_index:
            yield from entries
            continue
        for entry in entries:
            if entry.url not in sitemaps and visit.wants(_as_folder(entry.url)):
                sitemaps.append(entry.url)
            if len(sitemaps) > _MOST_SITEMAPS:
                raise OSError(f"it has more than {_MOST_SITEMAPS:,} sitemaps")


def _as_folder(sitemap: httpx.URL) -> str:
    """Like a folder, a sitemap can be excluded, and leaves the listing partial if it fails."""
    return f"{sitemap.path.strip('/') or 'sitemap'}/"


def _sitemap(site: Site, response: httpx.Response) -> bytes:
    data = site.body(response, _SITEMAP_BYTES)
    if not data.startswith(_GZIP):
        return data
    unpacking = zlib.decompressobj(16 + zlib.MAX_WBITS)
    with suppress(zlib.error):
        data = unpacking.decompress(data, _SITEMAP_BYTES)
    if not unpacking.eof:
        raise OSError(f"it is damaged, or has more than {_SITEMAP_BYTES:,} bytes")
    return data


def _parse(data: bytes, url: httpx.URL) -> tuple[bool, list[_Entry]]:
    """Whether it is an index of sitemaps, and its entries. Expat fetches no external entity."""
    try:
        root = ElementTree.fromstring(data.lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, ValueError, LookupError):
        root = ElementTree.Element("")
    namespace, brace, name = root.tag.rpartition("}")
    if name not in ("urlset", "sitemapindex"):
        raise OSError("it isn't an XML sitemap, or was cut short")
    entries = []
    for each in root:
        loc, lastmod = (each.findtext(namespace + brace + tag, "") for tag in ("loc", "lastmod"))
        try:
            if loc.strip():
                entries.append(
                    _Entry(url.join(loc.strip()).copy_with(fragment=None), lastmod.strip())
                )
        except (httpx.InvalidURL, ValueError):
            raise OSError("it holds a malformed address") from None
    return name == "sitemapindex", entries


def _path(url: httpx.URL, taken: set[str]) -> str:
    """As a file's. A query is hashed, since it may hold a token."""
    path = document_id(url.path + "index.html" * url.path.endswith("/")).lstrip("/")
    suffix = PurePosixPath(path).suffix
    is_media = (mimetypes.guess_type(f"a{suffix}")[0] or "").startswith(_NO_PAGES)
    if not is_readable(suffix) and not is_media:
        path, suffix = f"{path}.html", ".html"
    if url.query or path in taken:
        return f"{path.removesuffix(suffix)}-{digest(str(url))[:12]}{suffix}"
    return path


def _link(url: httpx.URL, sitemap: httpx.URL) -> str:
    """A site may copy the token in its sitemap's address into those of its pages."""
    for name in sitemap.params.keys() & url.params.keys():
        if url.params[name] == sitemap.params[name]:
            url = url.copy_remove_param(name)
    return str(url)


def _is_final(lastmod: str) -> bool:
    """A date with no time would miss a second change on its day, which may not be over there."""
    with suppress(ValueError):
        return date.fromisoformat(lastmod) < datetime.now(UTC).date() - timedelta(days=1)
    return "T" in lastmod


def _validator(site: Site, url: httpx.URL) -> str:
    """Empty if the server gives none, and then the page is fetched and compared."""
    try:
        headers = site.fetch("HEAD", url, lambda response: response.headers)
    except OSError:
        if site.is_down:
            raise
        return ""
    validator = headers.get("etag") or headers.get("last-modified")
    return f"{validator} {headers.get('content-length', '')}" if validator else ""


def _download(site: Site, suffix: str, visit: Visit, response: httpx.Response) -> Download:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if suffix == ".html" or (kind not in _UNTYPED and kind in _SUFFIXES):
        if kind and kind not in _SUFFIXES:
            raise OSError(f"it is {kind[:80]}, which isn't a web page or a document")
        suffix = _SUFFIXES.get(kind, suffix)
    charset = webencodings.lookup(response.charset_encoding or "")
    is_other = charset and charset.name not in ("utf-8", "replacement")
    data = site.body(response, visit.limits.max_bytes)
    return Download(data, suffix, charset.name if is_other else None)
