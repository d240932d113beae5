"""Who a request's key makes its caller."""

import secrets
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import ClassVar, get_args

from core.errors import ConfigError, Forbidden, Unauthenticated
from core.records.access import EVERYTHING, AccessScope
from core.records.documents import digest
from service.config.keys import HEADER_RULE, Key, KeyRole, Quota, fits_a_header, sha256_of

KEY_NEEDED = (
    "This server needs a valid key. Send `Authorization: Bearer KEY`; "
    "for the command line, set TRIVIUM_API_KEY."
)


@dataclass
class Caller:
    role: KeyRole
    access: AccessScope = EVERYTHING
    name: str | None = None
    quota: Quota = Quota()  # noqa: RUF009

    subject: ClassVar[str] = "Your key"
    """For messages."""

    @property
    def account(self) -> str:
        """Under which its requests and its spend are counted."""
        return str(self.name)

    @property
    def may_write(self) -> bool:
        return self.role != "read"

    def require(self, role: KeyRole, collection: str | None = None) -> None:
        """Call it before reading `access`, which for a person depends on both arguments."""
        if rank(self.role) < rank(role):
            raise Forbidden(f"This needs a key with the {role} role, and yours has {self.role}.")
        if collection is not None and not self.access.includes(collection):
            raise Forbidden(f"Your key has no access to the collection {collection!r}.")

    def require_unlimited_admin(self, collection: str, task: str) -> None:
        """For work that reads the whole collection, and that no daily limit would hold."""
        self.require("admin", collection)
        if self.access.filter or self.quota.caps_spending:
            raise Forbidden(f"{task} needs an admin with no filter and no daily limit.")

    def acting_as(self, role: KeyRole, collection: str | None = None) -> "Caller | None":
        """What `require` would leave, without changing this caller. None if it would refuse."""
        other = copy(self)
        try:
            other.require(role, collection)
        except Forbidden:
            return None
        return other

    def readable(self, collection: str | None) -> AccessScope:
        """The one named, or else all that the caller has access to."""
        if not collection:
            return self.access
        self.require("read", collection)
        return self.access.only(collection)


def rank(role: KeyRole) -> int:
    return get_args(KeyRole).index(role)


OWNER = Caller("admin")
"""Whoever runs the command line on the data folder, or calls a server that has no keys."""


class Keyring:
    def __init__(self, keys: Sequence[Key]) -> None:
        self._entries = [(_hash_of(key), _caller(key, n)) for n, key in enumerate(keys, 1)]

    def find(self, offered: str) -> Caller | None:
        """Hashes are compared, and all of them, so the time tells neither length nor place."""
        hashed = sha256_of(offered)
        found = [who for known, who in self._entries if secrets.compare_digest(hashed, known)]
        return found[0] if found else None

    def identify(self, offered: str) -> Caller:
        if caller := self.find(offered):
            return caller
        raise Unauthenticated(KEY_NEEDED)


def _hash_of(key: Key) -> str:
    if key.key_sha256:
        return key.key_sha256.get_secret_value()
    if not (secret := key.secret):
        # Not by the variable's name, in case the key itself was written there.
        raise ConfigError(
            f"Bad config: the key_env of the {key.name or key.role} key names a variable that is "
            "unset or empty."
        )
    if not fits_a_header(secret):
        raise ConfigError(f"Bad config: the key in {key.key_env} {HEADER_RULE}.")
    return sha256_of(secret)


def _caller(key: Key, number: int) -> Caller:
    # By its name if it has one, so that a new secret keeps the key's runs.
    identity = digest(key.name, None if key.name else _hash_of(key))[:32]
    access = AccessScope(
        collections=key.collections,
        filter=key.filter,
        key=identity,
        sees_others_runs=key.role == "admin",
    )
    quota = Quota(**key.model_dump(include={*Quota.model_fields}))
    return Caller(key.role, access, key.name or f"#{number}", quota)
