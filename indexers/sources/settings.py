"""A `[sources.NAME]` table of the config."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import to_jsonable_python

from core.errors import InvalidInput
from core.records.documents import DEFAULT_COLLECTION, CollectionName, Document, Metadata
from core.text.files import check_encoding, parse_record
from core.validation import Strict, unknown_name
from indexers.sources.listing import Finder

Kind = Literal["folder", "git", "site", "s3", "gcs", "azure", "sftp"]

_KINDS: dict[str, Kind] = {
    "": "folder",
    "git": "git",
    "git+https": "git",
    "git+http": "git",
    "git+ssh": "git",
    "git+file": "git",
    "ssh": "git",
    "https": "site",
    "http": "site",
    "s3": "s3",
    "gs": "gcs",
    "az": "azure",
    "sftp": "sftp",
}
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_LIKE_SCP = re.compile(r"[\w.-]+@[\w.-]+:(?!//)[^@]+")  # git@example.com:team/handbook.git
_KINDS_THAT_TAKE = {
    "branch": {"git"},
    "username": {"git", "site", "sftp"},
    "password": {"git", "site", "sftp"},
    "options": {"s3", "gcs", "azure", "sftp"},
}


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("a source's name is 1 to 64 letters, digits, '_', '.' or '-'")
    return name


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool | int) else value


SourceName = Annotated[str, AfterValidator(_check_name)]
_Secret = Annotated[SecretStr, BeforeValidator(_as_text)]


class SourceSettings(Strict):
    url: str = Field(min_length=1, repr=False)
    """A folder's path, or the address of a git repository, a bucket, an SFTP folder or a sitemap.
    See docs/documents.md."""
    collection: CollectionName = DEFAULT_COLLECTION
    """Where its documents go."""
    every_s: float = Field(3600, gt=0, le=366 * 86_400)
    """The time from the end of one run to the start of the next."""
    metadata: Annotated[Metadata, BeforeValidator(lambda value: to_jsonable_python(value))] = {}
    """Set on every document, over the file's own."""
    link: str | None = Field(None, pattern=r"^https?://[^/@]+(/.*)?$")
    """Where readers find a file. Its path takes the place of `{path}`, or else is added."""
    include: list[str] = []
    """Only files like these `.gitignore` patterns."""
    exclude: list[str] = []
    """No files or folders like these."""
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = None
    """Of text that isn't UTF-8."""
    branch: str | None = Field(None, pattern=r"^\w[^\s:*^~?\[\\]*$")
    """A git branch or tag. Unset, the repository's default."""
    username: str | None = None
    """For git over HTTP, a site or SFTP."""
    password: _Secret | None = None
    """Or an access token."""
    options: dict[str, _Secret] = {}
    """For a bucket or SFTP: its credentials, endpoint or host key."""
    timeout_s: float = Field(300, gt=0, le=86_400)
    """For one download, with its retries."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str, info: ValidationInfo) -> str:
        """No message repeats it, since it may hold a secret."""
        url = url.strip()
        if _LIKE_SCP.fullmatch(url):
            return url
        if (scheme := _scheme(url)) in ("", "file"):
            path = Path(unquote(url.partition("://")[2]) if scheme else url).expanduser()
            return os.path.abspath(Path((info.context or {}).get("folder", ""), path))
        if scheme not in _KINDS:
            raise ValueError(unknown_name("scheme", scheme, filter(None, _KINDS)))
        try:
            parts = urlsplit(url)
            has_host = bool(parts.hostname) and parts.port != 0
        except ValueError:
            raise ValueError("has a bad host or port. A password goes in `password`") from None
        may_name_user = scheme.endswith(("ssh", "sftp"))
        if parts.password is not None or (parts.username and not may_name_user):
            raise ValueError("holds credentials. Give them as `username`, `password` or `options`")
        if not has_host and scheme != "git+file":
            raise ValueError("names no host or bucket")
        if parts.fragment or (parts.query and _kind(url) != "site"):
            raise ValueError("can't have a ? or a #. Use `branch` or `options`")
        return scheme + url[len(scheme) :]

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        for key, kinds in _KINDS_THAT_TAKE.items():
            if getattr(self, key) and self.kind not in kinds:
                raise ValueError(f"a source of the kind {self.kind} takes no `{key}`")
        try:
            Finder(self.include, self.exclude)
            parse_record({"text": "x", "metadata": self.metadata}, "its documents", Document)
        except InvalidInput as error:
            raise ValueError(str(error).removeprefix("--")) from None
        return self

    @property
    def kind(self) -> Kind:
        return _kind(self.url)

    @property
    def location(self) -> str:
        """The address as it may be shown: without a user's name or a query."""
        if not _scheme(self.url):
            return self.url if self.kind == "folder" else self.url.partition("@")[2]
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def link_to(self, path: str) -> str:
        if not self.link:
            return ""
        template = self.link if "{path}" in self.link else self.link.rstrip("/") + "/{path}"
        return template.replace("{path}", in_url(path))

    def revealed_options(self) -> dict[str, str]:
        return {key: value.get_secret_value() for key, value in self.options.items()}

    def revealed_password(self) -> str | None:
        return self.password.get_secret_value() if self.password else None


def in_url(path: str) -> str:
    return quote(os.fsencode(path))


def _scheme(url: str) -> str:
    return found[1].lower() if (found := _SCHEME.match(url)) else ""


def _kind(url: str) -> Kind:
    kind = _KINDS[_scheme(url)]
    is_repository = kind == "site" and urlsplit(url).path.rstrip("/").endswith(".git")
    return "git" if is_repository or _LIKE_SCP.fullmatch(url) else kind
