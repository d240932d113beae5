"""Outlook's MSG, which is put together as a standard mail and read as one."""

import email.utils
from email.message import EmailMessage

from oxmsg import Message
from oxmsg.domain import constants

from indexers.contracts import Content, File
from indexers.parsers import mail, markup

_SIGNATURE = b"\xd0\xcf\x11\xe0"
_RECIPIENTS = {"To": 1, "Cc": 2}


def read(file: File) -> Content:
    if not file.data.startswith(_SIGNATURE) or "__substg".encode("utf-16-le") not in file.data:
        raise file.refusal("isn't an Outlook message. Correct its name, or save it as one.")
    source, message = Message.load(file.data), EmailMessage()
    for header, value in _headers(source).items():
        if value:
            message.set_raw(header, markup.one_line(value))
    html, unread = source.html_body, []
    message.set_content((html or source.body or "").replace("\0", ""), "html" if html else "plain")
    for attachment in source.attachments:
        known = attachment.properties.str_prop_value
        name = attachment.file_name or known(constants.PID_ATTACH_FILENAME)
        name = markup.one_line(name or known(constants.PID_DISPLAY_NAME) or "attachment")
        if (data := attachment.file_bytes) is None:
            unread.append(f"its attachment {name} isn't read, being an Outlook item or a link.")
            continue
        content_id = known(constants.PID_ATTACH_CONTENT_ID)
        message.add_attachment(data, "application", "octet-stream", filename=name, cid=content_id)
    if not (html or source.body) and source.properties.binary_prop_value(
        constants.PID_RTF_COMPRESSED
    ):
        unread.append("its text is only in RTF, which isn't read. Save it as .eml.")
    content = mail.from_message(file, message)
    content.warnings.extend(unread)
    return content


def _headers(source: Message) -> dict[str, str | None]:
    """Those that it arrived with, if it did, and otherwise from Outlook's own fields."""
    sent, known = source.sent_date, source.properties.str_prop_value
    own = {
        "From": source.sender,
        "Date": email.utils.format_datetime(sent) if sent else None,
        "Message-Id": known(constants.PID_INTERNET_MESSAGE_ID),
        "In-Reply-To": known(constants.PID_IN_REPLY_TO_ID),
    }
    for name, kind in _RECIPIENTS.items():
        own[name] = ", ".join(
            f"{each.name} <{each.email_address}>".strip()
            for each in source.recipients
            if each.email_address
            and (each.properties.int_prop_value(constants.PID_RECIPIENT_TYPE) or 1) == kind
        )
    arrived = {name.title(): value for name, value in source.message_headers.items()}
    return {name: arrived.get(name, own[name]) for name in own} | {"Subject": source.subject}
