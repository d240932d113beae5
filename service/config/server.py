"""The `[server]` table of the config."""

import re
from collections import Counter
from typing import Self

from pydantic import Field, field_validator, model_validator

from core.validation import Strict
from service.config.keys import Key
from service.config.oidc import OidcSettings

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+")


class ServerSettings(Strict):
    """Who may call the server, and with how much. See docs/access.md."""

    keys: list[Key] = []
    """Who may call, such as `[{ name = "support-bot", key_env = "SUPPORT_BOT_KEY", role = "read"
    }]`. With none and no sign-in, the server is open, on loopback only. `trivium keys new` makes
    one."""
    allowed_hosts: list[str] = []
    """Names, besides loopback's, by which a server with no keys may be called, such as
    `["search.internal"]`."""
    cors_origins: list[str] = []
    """Sites whose pages may call it, such as `["https://app.example.com"]`. `"*"` needs keys."""
    workers: int = Field(1, ge=1)
    """Processes that answer requests, such as one for each core. `--workers` overrides it."""
    max_body_bytes: int = Field(64 * 1024 * 1024, ge=1024)
    """A body of documents."""
    max_query_bytes: int = Field(4 * 1024 * 1024, ge=1024)
    """Any other body."""
    max_json_depth: int = Field(64, ge=8, le=128)
    """Nesting in a JSON body."""
    max_documents: int = Field(1000, ge=1)
    """Documents or files in one request."""
    max_requests: int = Field(256, ge=1)
    """Requests in flight. More are turned away."""
    max_uploads: int = Field(8, ge=1)
    """How many of those may hold documents in a worker's memory. The others wait, unread."""
    body_timeout_s: float = Field(60, gt=0)
    """The longest pause in the arrival of a body."""
    shutdown_grace_s: int = Field(20, ge=0)
    """For running requests, after SIGTERM or Ctrl-C."""
    run_jobs: bool = True
    """`false` leaves background jobs to `trivium worker`, where the catalog is in PostgreSQL."""
    oidc: OidcSettings = OidcSettings()

    @property
    def is_open(self) -> bool:
        return not (self.keys or self.oidc.issuer)

    @field_validator("keys")
    @classmethod
    def _check_names(cls, keys: list[Key]) -> list[Key]:
        for name, count in Counter(key.name for key in keys).items():
            if name and count > 1:
                raise ValueError(f"{count} keys have the name {name!r}. Give each its own")
        return keys

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: list[str]) -> list[str]:
        plain = [origin.lower().removesuffix("/") for origin in origins]
        if not all(map(_ORIGIN.fullmatch, plain)):
            raise ValueError("write each as a scheme and a host, such as https://app.example.com")
        return plain

    @model_validator(mode="after")
    def _check_open_to_all(self) -> Self:
        if "*" in self.cors_origins and self.is_open:
            raise ValueError('cors_origins = ["*"] needs keys, or any site could read everything')
        return self
