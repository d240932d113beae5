"""EPUB: its chapters, in reading order."""

from zipfile import ZipFile

from indexers.contracts import Content, File
from indexers.parsers import markup, office
from indexers.parsers.webpage import declared_charset, from_html

_ENCRYPTION = "META-INF/encryption.xml"


def read(file: File) -> Content:
    with ZipFile(office.opened(file)) as book:
        container = office.xml(book.read("META-INF/container.xml"))
        name = container.find(".//{*}rootfile").get("full-path")
        package = office.xml(book.read(name))
        items = {item.get("id"): item for item in package.iter("{*}item")}
        spine = [items.get(each.get("idref")) for each in package.iter("{*}itemref")]
        chapters = [office.resolved(name, item.get("href")) for item in spine if item is not None]
        if _encrypted(book).intersection(chapters):
            raise file.refusal("is protected by DRM. Use a copy without it.")
        missing = [chapter for chapter in chapters if chapter not in book.NameToInfo]
        pages = (book.read(chapter) for chapter in chapters if chapter not in missing)
        sheets = (book.read(each) for each in book.namelist() if each.endswith(".css"))
        style = b"".join(sheets).decode(errors="replace")
        texts = (from_html(file.decode(page, declared_charset(page)), style).text for page in pages)
        text = markup.blocks(texts)
    warnings = [f"some chapters are missing ({', '.join(missing)})."] if missing else []
    if sum(item.get("media-type", "").startswith("image/") for item in items.values()) > 1:
        warnings.append("its pictures aren't read.")  # one is the cover
    authors = [markup.one_line(each.text or "") for each in package.iter("{*}creator")]
    title = markup.one_line(package.findtext(".//{*}title") or "")
    return Content(text, title, {"authors": [*authors]} if authors else {}, warnings)


def _encrypted(book: ZipFile) -> set[str]:
    """Books without DRM may still encrypt their fonts."""
    if _ENCRYPTION not in book.NameToInfo:
        return set()
    references = office.xml(book.read(_ENCRYPTION)).iter("{*}CipherReference")
    return {office.resolved("", each.get("URI", "")) for each in references}
