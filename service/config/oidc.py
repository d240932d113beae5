"""The `[server.oidc]` table of the config."""

from collections.abc import Sequence
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from core.records.filters import Clause, Filter
from core.validation import Strict
from service.config.hosts import is_loopback
from service.config.keys import Grant

EVERYONE = "*"


class Group(Grant):
    name: str = Field(min_length=1)
    """As the provider sends it. `"*"` is everyone who can sign in there."""

    @field_validator("filter")
    @classmethod
    def _refuse_alternatives(cls, where: Filter | None) -> Filter | None:
        if where and where.any_of is not None:
            raise ValueError("can't have any_of. Write an entry for each, with the same name")
        return where


class OidcSettings(Strict):
    """Sign-in with OpenID Connect. See docs/access.md."""

    issuer: str | None = None
    """The provider's issuer URL, exactly as its tokens state it. Setting it turns sign-in on."""
    public_url: str | None = None
    """Where people reach this server. Register it, with `/auth/callback`, as the redirect URI."""
    client_id: str | None = Field(None, min_length=1)
    """Of the client that you registered with the provider."""
    client_secret: SecretStr | None = None
    """Unset for a public client."""
    scopes: list[str] = ["openid", "profile", "email"]
    """Some providers send groups only if this has `groups` too."""
    groups_claim: str = Field("groups", min_length=1)
    """The claim that lists a person's groups. Dots lead into a nested one."""
    audiences: list[str] = []
    """A bearer token's `aud` must hold one. Unset, `public_url`, with or without `/mcp`."""
    session_hours: float = Field(8, gt=0, le=720)
    """How long a sign-in lasts, and so how long a change of groups can take to apply."""
    groups: list[Group] = []
    """What each group's members may do. Anyone who is in none is refused."""

    @field_validator("issuer", "public_url")
    @classmethod
    def _check_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            is_safe = parts.scheme == "http" and is_loopback(parts.hostname or "")
            if not parts.hostname or not (parts.scheme == "https" or is_safe):
                raise ValueError("must start with https://, unless it is on this machine")
        return url

    @field_validator("public_url")
    @classmethod
    def _as_browsers_send_it(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parsed = HttpUrl(url)
        if parsed.path != "/" or parsed.query or parsed.fragment or parsed.username:
            raise ValueError("must have no path, as in https://answers.example.com")
        return str(parsed).removesuffix("/")

    @field_validator("scopes")
    @classmethod
    def _with_openid(cls, scopes: list[str]) -> list[str]:
        return list(dict.fromkeys(["openid", *scopes]))

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        needed = "issuer", "public_url", "client_id", "groups"
        missing = [name for name in needed if not getattr(self, name)]
        if missing and (len(missing) < len(needed) or self.client_secret or self.audiences):
            raise ValueError(f"sign-in also needs {' and '.join(missing)}")
        joined_filter([group for group in self.groups if group.filter])  # it may be too large
        return self


def joined_filter(groups: Sequence[Group]) -> Filter | None:
    """Admits what any of them may see. Their order doesn't matter, since runs keep its digest."""
    filters = {group.filter.model_dump_json(): group.filter for group in groups if group.filter}
    if not all(group.filter for group in groups):
        return None
    if len(filters) == 1:
        return next(iter(filters.values()))
    return Filter(any_of=[Clause.model_validate_json(each) for each in sorted(filters)])
