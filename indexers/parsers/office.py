"""What Office, OpenDocument and EPUB files share, since each is a ZIP file of XML parts."""

import posixpath
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree  # type: ignore[import-untyped]

from indexers.contracts import File

_FOLDERS = {".docx": "word/", ".pptx": "ppt/", ".xlsx": "xl/", ".xlsm": "xl/"}
_FOLDERS |= {".epub": "META-INF/container.xml"} | dict.fromkeys(
    (".odt", ".ods", ".odp"), "content.xml"
)


class Relationship(NamedTuple):
    kind: str
    target: str
    """A part's name, or an address as it was written."""


def opened(file: File) -> BytesIO:
    if not file.data.startswith(b"PK"):
        raise file.refusal(f"isn't a {file.suffix} file. Correct its name, or save it as one.")
    try:
        parts = ZipFile(BytesIO(file.data)).infolist()
    except BadZipFile as error:
        raise file.refusal("is truncated or damaged. Copy or save it again.") from error
    # zipfile never unpacks more of a part than the size it claims.
    unpacked = sum(part.file_size for part in parts)
    file.limits.check("max_unpacked_bytes", unpacked, "bytes once unpacked", file.name)
    if any(part.flag_bits & 1 or part.filename == "encrypted-package" for part in parts):
        raise file.refusal("is encrypted. Save it with no password.")
    holds = [
        s for s, folder in _FOLDERS.items() if any(p.filename.startswith(folder) for p in parts)
    ]
    if file.suffix not in holds:
        kind = f"a {holds[0]} file" if holds else "another kind of ZIP file"
        raise file.refusal(f"is {kind}, not a {file.suffix} file. Correct its name.")
    return BytesIO(file.data)


def xml(data: bytes) -> Any:
    """No entity is expanded, so it can't make the parser read another file."""
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    return etree.fromstring(data, parser)


def resolved(part: str, target: str) -> str:
    joined = posixpath.join(posixpath.dirname(part), unquote(target))
    return posixpath.normpath(joined).lstrip("/")


def relationships(archive: ZipFile, part: str) -> dict[str, Relationship]:
    """By id, without those to parts that are missing."""
    folder, name = posixpath.split(part)
    if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in archive.NameToInfo:
        return {}
    found = {}
    for each in xml(archive.read(listing)):
        kind, target = each.get("Type", "").rpartition("/")[2], each.get("Target", "")
        if each.get("TargetMode") == "External":
            found[each.get("Id")] = Relationship("hyperlink" if kind == "hyperlink" else "", target)
        elif resolved(part, target) in archive.NameToInfo:
            found[each.get("Id")] = Relationship(kind, resolved(part, target))
    return found


def parts_of(archive: ZipFile, part: str, *kinds: str) -> list[str]:
    return [each.target for each in relationships(archive, part).values() if each.kind in kinds]


def attribute(element: Any, name: str, default: str = "") -> str:
    """In whatever namespace, since each edition of a format has its own."""
    found = (
        (v for k, v in element.items() if k.rpartition("}")[2] == name)
        if element is not None
        else ()
    )
    return next(iter(found), default)
