"""A mail's attachments, each as a section of the mail's own document."""

import re
from collections.abc import Iterator
from dataclasses import replace

from core.errors import InvalidInput
from core.records.passages import PAGE_BREAK
from indexers.components import PARSERS
from indexers.contracts import Content, File
from indexers.parsers import formats, markup

_DEEPEST = 5  # mails within mails
_INSIDE = "\0"  # parts an attachment's name from its mail's id, where no file's name has it
_FENCE_OR_HEADING = re.compile(r"(?ms)^(`{3,}).*?^\1$|^(#{1,5}) ")


def section(mail: File, name: str, data: bytes, charset: str | None) -> Content:
    """One that can't be read costs only itself."""
    file = replace(mail, id=f"{mail.id}{_INSIDE}/{name}", name=name, data=data)
    try:
        content = _read(replace(file, encoding=charset or mail.encoding))
    except InvalidInput as error:
        return Content("", warnings=[f"an attachment isn't read: {error}"])
    except MemoryError:
        raise
    except Exception:  # each library has its own ways to fail on a broken file
        return Content("", warnings=[f"an attachment isn't read: {name} is damaged."])
    if not content.text.strip() and not content.warnings:
        return Content("", warnings=[f"its attachment {name} has no text."])
    text = markup.blocks([markup.heading(f"Attachment: {name}", 1), *_demoted(content.text)])
    return Content(text, warnings=[f"in {name}, {warning}" for warning in content.warnings])


def _read(file: File) -> Content:
    if file.suffix not in PARSERS:
        raise file.refusal("is of a type that can't be read.")
    if file.id.count(_INSIDE) > _DEEPEST:
        raise file.refusal("lies within too many other mails.")
    formats.check_type(file)
    return formats.content_of(file, PARSERS[file.suffix])


def _demoted(text: str) -> Iterator[str]:
    """Its pages aren't the mail's, so a source doesn't cite them."""
    lowered = _FENCE_OR_HEADING.sub(lambda found: "#" * bool(found[2]) + found[0], text)
    return (page.strip("\n") for page in lowered.split(PAGE_BREAK))
