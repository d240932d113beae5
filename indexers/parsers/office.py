"""The checks that DOCX, PPTX and XLSX share, since each is a ZIP file."""

from io import BytesIO
from zipfile import BadZipFile, ZipFile

from indexers.contracts import File

_FOLDERS = {".docx": "word/", ".pptx": "ppt/", ".xlsx": "xl/", ".xlsm": "xl/"}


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
    if any(part.flag_bits & 1 for part in parts):
        raise file.refusal("is encrypted. Save it with no password.")
    holds = [
        s for s, folder in _FOLDERS.items() if any(p.filename.startswith(folder) for p in parts)
    ]
    if file.suffix not in holds:
        kind = f"a {holds[0]} file" if holds else "another kind of ZIP file"
        raise file.refusal(f"is {kind}, not a {file.suffix} file. Correct its name.")
    return BytesIO(file.data)
