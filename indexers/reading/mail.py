"""EML: the message's headers and text. Attachments are named, not read."""

import email
import email.errors
import email.policy
from collections.abc import Iterator
from email.message import EmailMessage
from typing import Any, cast

import webencodings

from core.documents import Metadata
from indexers.reading import markup
from indexers.reading.files import Content, File
from indexers.reading.webpage import from_html

_ADDRESS_HEADERS = ("from", "to", "cc")
_SHOWN_HEADERS = (*_ADDRESS_HEADERS, "date", "subject")


def read(file: File) -> Content:
    data = file.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not any(name in message for name in _SHOWN_HEADERS):
        raise file.refusal("isn't an email: it has no From, To, Date or Subject header.")
    defects = [defect for part in message.walk() for defect in part.defects]
    if any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in defects):
        raise file.refusal("is truncated. Copy or save it again.")
    attached = [
        _header_text(file, name)
        for part in message.walk()
        if not _is_text(part) and not part.is_multipart() and (name := part.get_filename())
    ]
    metadata = _metadata(file, message)
    if attached:
        metadata["attachments"] = [*attached]
    warnings = [f"its attachments aren't read ({', '.join(attached)})."] if attached else []
    text = markup.blocks(_message(file, message))
    return Content(text, str(metadata.get("subject") or file.stem), metadata, warnings)


def _message(file: File, message: EmailMessage) -> Iterator[str]:
    present = (name for name in _SHOWN_HEADERS if message[name])
    yield "\n".join(f"{name.title()}: {_header_text(file, message[name])}" for name in present)
    yield from _body(file, message)


def _body(file: File, part: Any) -> Iterator[str]:
    kind = part.get_content_type()
    if kind == "multipart/encrypted" or "enveloped-data" in part.get("content-type", ""):
        raise file.refusal("is encrypted. Save it decrypted.")
    if kind == "multipart/alternative":
        # The plain version is often only a pointer to the other, so the fullest one is taken.
        yield max((markup.blocks(_body(file, p)) for p in part.iter_parts()), key=len, default="")
    elif kind == "message/rfc822":
        yield from _message(file, part.get_content())
    elif part.is_multipart():
        yield from (block for each in part.iter_parts() for block in _body(file, each))
    elif _is_text(part):
        charset = part.get_content_charset("us-ascii")
        # Mailers write `us-ascii` when they don't know, and that would read as Windows-1252.
        declared = charset if charset != "us-ascii" and webencodings.lookup(charset) else None
        text = file.decode(cast(bytes, part.get_payload(decode=True)), declared)
        plain = markup.blocks(map(markup.paragraph, text.replace("\n-- \n", "\n\n").split("\n\n")))
        yield from_html(text).text if kind == "text/html" else plain


def _is_text(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment()


def _metadata(file: File, message: EmailMessage) -> Metadata:
    """Addresses stand bare and in lower case, and the date in ISO form, for filters."""
    metadata: Metadata = {}
    for name in _ADDRESS_HEADERS:
        found = [a.addr_spec for header in message.get_all(name, []) for a in header.addresses]
        if addresses := [_header_text(file, address).lower() for address in found]:
            metadata[name] = addresses[0] if name == "from" else [*addresses]
    for name in ("subject", "message-id", "in-reply-to"):
        if message[name]:
            metadata[name.replace("-", "_")] = _header_text(file, message[name])
    if message["date"] and message["date"].datetime:
        metadata["date"] = message["date"].datetime.isoformat()
    return metadata


def _header_text(file: File, header: object) -> str:
    return markup.one_line(file.decode(str(header).encode(errors="surrogateescape")))
