"""What a person's groups let them do.

Each group's role holds only within that group's collections and filter. So someone who may read
everything and write in one folder can't write elsewhere, as they could if the groups were summed.
"""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from core.errors import Forbidden
from core.records.access import AccessScope
from core.records.documents import digest
from core.records.filters import Filter
from core.validation import Strict
from service.app.callers import Caller, rank
from service.config.keys import KeyRole, Quota
from service.config.oidc import EVERYONE, Group, OidcSettings, joined_filter

_NO_DOCUMENTS = Filter(document_ids=[])
_NAME_CLAIMS = "email", "preferred_username", "name", "sub"

_Filters = dict[str | None, Filter | None]
"""By collection, for those that are accessible."""


class Identity(Strict):
    """What the provider says of someone."""

    id: str
    """From `iss` and `sub`. A name or an address can pass to someone else."""
    name: str
    groups: list[str]

    @classmethod
    def of(cls, claims: Mapping[str, Any], groups_claim: str) -> "Identity":
        name = next(claims[c] for c in _NAME_CLAIMS if claims.get(c) and isinstance(claims[c], str))
        stated = claim_at(claims, groups_claim)
        listed = stated if isinstance(stated, list) else [stated]
        return cls(
            id=digest("person", claims["iss"], claims["sub"])[:32],
            name=name,
            groups=[group for group in listed if isinstance(group, str)],
        )


def claim_at(claims: Mapping[str, Any], path: str) -> object:
    """A claim that is named by a URL has dots of its own, so the whole name is tried first."""
    if path in claims:
        return claims[path]
    outer, _, rest = path.partition(".")
    return claim_at(claims[outer], rest) if isinstance(claims.get(outer), Mapping) else None


class Person(Caller):
    """Made for one request. `require` narrows it to the groups that allow what is being done."""

    subject = "Your account"

    def __init__(self, identity: Identity, settings: OidcSettings) -> None:
        groups = [g for g in settings.groups if g.name == EVERYONE or g.name in identity.groups]
        if not groups:
            raise Forbidden(
                f"You are signed in as {identity.name}, but none of your groups has access here. "
                "Ask whoever runs this server to add you."
            )
        super().__init__("read", name=identity.name, quota=_quota(groups))
        self._id = identity.id
        self._collection: str | None = None
        self._act_through(groups, None)

    @property
    def account(self) -> str:
        return f"person:{self._id}"  # no key's name has a colon

    def require(self, role: KeyRole, collection: str | None = None) -> None:
        inside = _covering(collection, self._groups) if collection else self._groups
        if not inside or (collection and self._collection not in (None, collection)):
            raise Forbidden(f"You have no access to the collection {collection!r}.")
        if not (able := _at_least(role, inside)):
            place = f" in {collection!r}" if collection else ""
            raise Forbidden(f"This needs the {role} role{place}, which you don't have.")
        self._collection = collection or self._collection
        self._act_through(able, self._collection)
        if role == "admin":  # a limit on all staff is no limit on the admins' own tasks
            self.quota = _quota(able)

    def _act_through(self, groups: Sequence[Group], collection: str | None) -> None:
        """`role` and `access` become what holds throughout, and `access.others` has the rest."""
        self._groups = groups
        places = [collection] if collection else _places(groups)
        by_role = {role: _filters(_at_least(role, groups), places) for role in get_args(KeyRole)}
        readable = by_role["read"]
        self.role = max((role for role in by_role if _same(by_role[role], readable)), key=rank)
        filters = {_written(where): where for where in readable.values()}
        common = next(iter(filters.values())) if len(filters) == 1 else _NO_DOCUMENTS
        others = [
            self._scope(role, None if place is None else [place], where)
            for role, found in by_role.items()
            if len(filters) > 1 or rank(role) > rank(self.role)
            for place, where in found.items()
        ]
        names = None if None in readable else [place for place in readable if place]
        self.access = self._scope(self.role, names, common).model_copy(update={"others": others})

    def _scope(self, role: KeyRole, names: list[str] | None, where: Filter | None) -> AccessScope:
        is_admin = role == "admin"
        return AccessScope(collections=names, filter=where, key=self._id, sees_others_runs=is_admin)


def _at_least(role: KeyRole, groups: Sequence[Group]) -> list[Group]:
    return [group for group in groups if rank(group.role) >= rank(role)]


def _covering(place: str | None, groups: Sequence[Group]) -> list[Group]:
    return [group for group in groups if group.collections is None or place in group.collections]


def _places(groups: Sequence[Group]) -> list[str | None]:
    """The collections that they name, and None for all the others."""
    return [None, *sorted({name for group in groups for name in group.collections or ()})]


def _filters(groups: Sequence[Group], places: Sequence[str | None]) -> _Filters:
    return {p: joined_filter(inside) for p in places if (inside := _covering(p, groups))}


def _written(where: Filter | None) -> str | None:
    return where.model_dump_json() if where else None  # in which `true` and `1` differ


def _same(one: _Filters, other: _Filters) -> bool:
    return one.keys() == other.keys() and all(_written(one[p]) == _written(other[p]) for p in one)


def _quota(groups: Sequence[Group]) -> Quota:
    """The highest of each limit that is stated. A group that states none lifts none."""
    stated = {name: [getattr(group, name) for group in groups] for name in Quota.model_fields}
    return Quota(
        **{
            name: max((limit for limit in limits if limit is not None), default=None)
            for name, limits in stated.items()
        }
    )
