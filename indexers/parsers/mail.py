"""EML: the message's headers and text, and then its attachments."""

import email
import email.errors
import email.header
import email.policy
import email.utils
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email.message import EmailMessage
from typing import Any

import webencodings

from core.records.documents import Metadata
from indexers.contracts import Content, File
from indexers.parsers import attachments, markup
from indexers.parsers.webpage import from_html

_ADDRESS_HEADERS = ("from", "to", "cc")
_ADDRESS = re.compile(r"[^\s<>,;:()]+@[^\s<>,;:()]+")
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(?: ?{_ENCODED_WORD})*")
_SHOWN_HEADERS = (*_ADDRESS_HEADERS, "date", "subject")


def read(file: File) -> Content:
    data = file.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(data, policy=email.policy.default)
    if not any(name in message for name in _SHOWN_HEADERS):
        raise file.refusal("isn't an email: it has no From, To, Date or Subject header.")
    defects = [defect for part in message.walk() for defect in part.defects]
    if any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in defects):
        raise file.refusal("is truncated. Copy or save it again.")
    return from_message(file, message)


def from_message(file: File, message: EmailMessage) -> Content:
    body = markup.blocks(_message(file, message))
    leaves = [part for part in message.walk() if not part.is_multipart() and not _is_text(part)]
    html = b"".join(_data(p) for p in message.walk() if p.get_content_type() == "text/html")
    inline = [part for part in leaves if _is_shown_in(html, part)]
    attached = [p for p in leaves if p not in inline and "signature" not in p.get_content_type()]
    sections = [
        attachments.section(file, _name(part), _data(part), _known(part.get_content_charset()))
        for part in attached
    ]
    metadata = _metadata(file, message)
    if attached:
        metadata["attachments"] = [*map(_name, attached)]
    warnings = [warning for section in sections for warning in section.warnings]
    warnings += ["the pictures within its text aren't read."] if inline else []
    text = markup.blocks([body, *(section.text for section in sections)])
    return Content(text, str(metadata.get("subject") or file.stem), metadata, warnings)


def _is_shown_in(html: bytes, part: Any) -> bool:
    """Some mailers give every attachment an id, so it takes a reference to it too."""
    content_id = str(part.get("content-id", "")).strip("<> ").encode(errors="replace")
    return bool(content_id) and b"cid:" + content_id in html


def _name(part: Any) -> str:
    suffix = mimetypes.guess_extension(part.get_content_type()) or ""
    return markup.one_line(part.get_filename() or f"attachment{suffix}")


def _data(part: Any) -> bytes:
    return part.get_payload(decode=True) or b""


def _message(file: File, message: EmailMessage) -> Iterator[str]:
    headers = _headers(file, message)
    yield "\n".join(
        f"{name.title()}: {headers[name]}" for name in _SHOWN_HEADERS if name in headers
    )
    yield from _body(file, message)


def _body(file: File, part: Any) -> Iterator[str]:
    kind = part.get_content_type()
    if kind == "multipart/encrypted" or "enveloped-data" in part.get("content-type", ""):
        raise file.refusal("is encrypted. Save it decrypted.")
    if kind == "multipart/alternative":
        versions = [markup.blocks(_body(file, each)) for each in part.iter_parts()]
        yield next(filter(None, reversed(versions)), "")  # the sender's best comes last
    elif kind == "message/rfc822":
        yield from _message(file, part.get_content())
    elif part.is_multipart():
        yield from (block for each in part.iter_parts() for block in _body(file, each))
    elif _is_text(part):
        text = file.decode(_data(part), _known(part.get_content_charset()))
        plain = markup.blocks(map(markup.paragraph, text.replace("\n-- \n", "\n\n").split("\n\n")))
        yield from_html(text).text if kind == "text/html" else plain


def _is_text(part: Any) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment()


def _metadata(file: File, message: EmailMessage) -> Metadata:
    """Addresses stand bare and in lower case, and the date in ISO form, for filters."""
    headers = _headers(file, message)
    metadata: Metadata = {}
    for name in _ADDRESS_HEADERS:
        if addresses := _ADDRESS.findall(re.sub('"[^"]*"', "", headers.get(name, "")).lower()):
            metadata[name] = addresses[-1] if name == "from" else addresses
    for name in headers.keys() & {"subject", "message-id", "in-reply-to"}:
        metadata[name.replace("-", "_")] = headers[name]
    with suppress(ValueError):
        metadata["date"] = email.utils.parsedate_to_datetime(headers.get("date", "")).isoformat()
    return dict(sorted(metadata.items()))


def _headers(file: File, message: EmailMessage) -> dict[str, str]:
    """From their raw form, since the library's own parsers fail on many that mailers write."""

    def decoded(words: re.Match[str]) -> str:
        parts = email.header.decode_header(words[0])
        return "".join(file.decode(data, _known(charset)) for data, charset in parts)

    found: dict[str, list[str]] = {}
    for name, value in message.raw_items():
        if name.lower() in (*_SHOWN_HEADERS, "message-id", "in-reply-to"):
            data = value.encode(errors="surrogateescape")
            text = markup.one_line(file.decode(data, _known(message.get_content_charset())))
            found.setdefault(name.lower(), []).append(_ENCODED_WORDS.sub(decoded, text))
    return {name: ", ".join(values) for name, values in found.items() if any(values)}


def _known(charset: str | None) -> str | None:
    # Mailers write `us-ascii` when they don't know, and that would read as Windows-1252.
    return charset if charset and charset != "us-ascii" and webencodings.lookup(charset) else None
