"""API keys, as the config states them."""

import hashlib
import os
import secrets
from typing import Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from core.records.documents import CollectionName
from core.records.filters import Filter
from core.validation import Strict

KeyRole = Literal["read", "write", "admin"]

HEADER_RULE = "must be printable ASCII with no spaces"


class Quota(Strict):
    requests_per_minute: int | None = Field(None, ge=1)
    """In a moving window, which each replica counts for itself."""
    daily_tokens: int | None = Field(None, ge=0)
    """For a day in UTC."""
    daily_cost_usd: float | None = Field(None, ge=0)
    """The same, in US dollars. The model's price must be known."""

    @property
    def caps_spending(self) -> bool:
        return self.daily_tokens is not None or self.daily_cost_usd is not None


class Grant(Quota):
    """What a key, or a group's members, may do."""

    role: KeyRole
    """`read`, `write` or `admin`."""
    collections: list[CollectionName] | None = None
    """Those that it has access to. Unset, all."""
    filter: Filter | None = None
    """The documents that it has access to, written like a query's filter. Unset, all."""

    @field_validator("filter")
    @classmethod
    def _refuse_empty(cls, where: Filter | None) -> Filter | None:
        if where and where.is_empty:
            raise ValueError("has no conditions. Add one, or leave it out")
        return where


class Key(Grant):
    key: SecretStr | None = None
    """The key itself. Set exactly one of `key`, `key_sha256` and `key_env`."""
    key_sha256: SecretStr | None = None
    """Its hash, as `trivium keys new` prints it."""
    key_env: str | None = Field(None, min_length=1)
    """The variable that holds the key. Only a server reads it, so other commands don't need it."""
    name: str | None = Field(None, pattern=r"^[\w.@-]{1,64}$")
    """For the log. A key with a daily limit needs one."""

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not fits_a_header(key.get_secret_value()):
            raise ValueError(HEADER_RULE)
        return key

    @field_validator("key_sha256")
    @classmethod
    def _check_hash(cls, stated: SecretStr | None) -> SecretStr | None:
        digits = stated.get_secret_value().lower() if stated is not None else None
        if digits is not None and (len(digits) != 64 or digits.strip("0123456789abcdef")):
            raise ValueError("must be 64 hexadecimal digits, as `trivium keys new` prints them")
        if digits == sha256_of(""):
            raise ValueError("is the hash of an empty key")
        return SecretStr(digits) if digits else None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if [self.key, self.key_sha256, self.key_env].count(None) != 2:
            raise ValueError("set exactly one of key, key_sha256 and key_env")
        if self.caps_spending and not self.name:
            raise ValueError("a key with a daily limit needs a name, under which its spend is kept")
        return self

    @property
    def secret(self) -> str | None:
        """None if only its hash is known, or its variable isn't set."""
        if self.key:
            return self.key.get_secret_value()
        return os.environ.get(self.key_env or "", "").strip() or None


def new_secret() -> str:
    return f"trv_{secrets.token_urlsafe(32)}"


def sha256_of(secret: str) -> str:
    """Unsalted and fast, which is sound for random keys and not for passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


def fits_a_header(value: str) -> bool:
    return bool(value) and value.isascii() and value.isprintable() and " " not in value
