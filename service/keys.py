"""API keys: how the config states them, and who a request's key makes its caller."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

from pydantic import Field, SecretStr, field_validator, model_validator

from core.documents import CollectionName, digest
from core.errors import ConfigError, Forbidden, Unauthenticated
from core.filters import Filter
from core.reach import EVERYTHING, Reach
from core.validation import Strict

Role = Literal["read", "write", "admin"]

_HEADER_RULE = "must be printable ASCII with no spaces"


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


class Key(Quota):
    key: SecretStr | None = None
    """The key itself. Set exactly one of `key`, `key_sha256` and `key_env`."""
    key_sha256: SecretStr | None = None
    """Its hash, as `trivium keys new` prints it."""
    key_env: str | None = Field(None, min_length=1)
    """The variable that holds the key. Only a server reads it, so other commands don't need it."""
    name: str | None = Field(None, pattern=r"^[\w.@-]{1,64}$")
    """For the log. A key with a daily limit needs one."""
    role: Role
    """`read`, `write` or `admin`."""
    collections: list[CollectionName] | None = None
    """Those that it reaches. Unset, all."""
    filter: Filter | None = None
    """The documents that it reaches, written like a query's filter. Unset, all."""

    @field_validator("key")
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not _fits_a_header(key.get_secret_value()):
            raise ValueError(_HEADER_RULE)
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

    @field_validator("filter")
    @classmethod
    def _refuse_empty(cls, where: Filter | None) -> Filter | None:
        if where == Filter():
            raise ValueError("has no conditions. Add one, or leave it out")
        return where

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


@dataclass(frozen=True)
class Caller:
    role: Role
    reach: Reach = EVERYTHING
    name: str | None = None
    quota: Quota = Quota()  # noqa: RUF009

    @property
    def may_write(self) -> bool:
        return self.role != "read"

    def require(self, role: Role, collection: str | None = None) -> None:
        roles = get_args(Role)
        if roles.index(self.role) < roles.index(role):
            raise Forbidden(f"This needs a key with the {role} role, and yours has {self.role}.")
        if collection is not None and not self.reach.includes(collection):
            raise Forbidden(f"Your key doesn't reach the collection {collection!r}.")

    def readable(self, collection: str | None) -> Reach:
        """The one named, or else all that the key reaches."""
        if not collection:
            return self.reach
        self.require("read", collection)
        return self.reach.only(collection)


OWNER = Caller("admin")
"""Whoever runs the command line on the data folder, or calls a server that has no keys."""


class Keyring:
    def __init__(self, keys: Sequence[Key]) -> None:
        self._entries = [(_hash_of(key), _caller(key, n)) for n, key in enumerate(keys, 1)]

    def identify(self, offered: str) -> Caller:
        """Hashes are compared, and all of them, so the time tells neither length nor place."""
        hashed = sha256_of(offered)
        found = [who for known, who in self._entries if secrets.compare_digest(hashed, known)]
        if not found:
            raise Unauthenticated(
                "This server needs a valid key. Send `Authorization: Bearer KEY`; "
                "for the command line, set TRIVIUM_API_KEY."
            )
        return found[0]


def new_secret() -> str:
    return f"trv_{secrets.token_urlsafe(32)}"


def sha256_of(secret: str) -> str:
    """Unsalted and fast, which is sound for random keys and not for passwords."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _hash_of(key: Key) -> str:
    if key.key_sha256:
        return key.key_sha256.get_secret_value()
    if not (secret := key.secret):
        # Not by the variable's name, in case the key itself was written there.
        raise ConfigError(
            f"Bad config: the key_env of the {key.name or key.role} key names a variable that is "
            "unset or empty."
        )
    if not _fits_a_header(secret):
        raise ConfigError(f"Bad config: the key in {key.key_env} {_HEADER_RULE}.")
    return sha256_of(secret)


def _caller(key: Key, number: int) -> Caller:
    # By its name if it has one, so that a new secret keeps the key's runs.
    identity = digest(key.name, None if key.name else _hash_of(key))[:32]
    reach = Reach(
        collections=key.collections,
        filter=key.filter,
        key=identity,
        sees_others_runs=key.role == "admin",
    )
    quota = Quota(**key.model_dump(include={*Quota.model_fields}))
    return Caller(key.role, reach, key.name or f"#{number}", quota)


def _fits_a_header(value: str) -> bool:
    return bool(value) and value.isascii() and value.isprintable() and " " not in value
