"""The `[stores]` table. A store with no URL is embedded."""

from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from core.validation import Strict, unknown_name

IN_MEMORY = ":memory:"

_SCHEMES = {
    "catalog_url": ("postgresql", "postgres"),
    "qdrant_url": ("http", "https"),
    "neo4j_url": ("neo4j", "neo4j+s", "neo4j+ssc", "bolt", "bolt+s", "bolt+ssc"),
}
# libpq's, each with the values that can be honoured if they are few.
_POSTGRES_OPTIONS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("host", "port", "user", "password", "dbname", "application_name"), ()),
    **dict.fromkeys(("sslrootcert", "sslcert", "sslkey", "options"), ()),
    "sslmode": ("disable", "allow", "prefer", "require", "verify-ca", "verify-full"),
    "ssl": ("true", "require"),
    "channel_binding": ("disable", "prefer", "require"),
    "target_session_attrs": ("any", "read-write", "primary"),
    "gssencmode": ("disable", "prefer"),
    "sslnegotiation": ("postgres", "direct"),
}
# Hosts add these to tune a client's pool and waits, which `timeout_s` does here.
_POSTGRES_HINTS = ("pgbouncer", "supa", "connection_limit", "pool_timeout", "connect_timeout")
_WRITE_TIMEOUT_FACTOR = 6


class StoreSettings(Strict):
    """A store whose URL is unset or empty is embedded. See docs/servers.md."""

    catalog_url: SecretStr | None = None
    """PostgreSQL, such as `"postgresql://user:password@host:5432/database"`."""
    catalog_password: SecretStr | None = None
    """In place of the one in the URL, which has to be percent-encoded, such as `"p@ss/word"`."""
    qdrant_url: str | None = None
    """A Qdrant server, such as `"http://host:6333"`."""
    qdrant_api_key: SecretStr | None = None
    """Its key, such as `"..."`."""
    qdrant_shard_number: int | None = Field(None, ge=1)
    """For a new Qdrant collection, such as `6`. Unset, the server's default."""
    qdrant_replication_factor: int | None = Field(None, ge=1)
    """Copies of each shard, such as `2`. Unset, the server's default."""
    qdrant_write_consistency_factor: int | None = Field(None, ge=1)
    """How many of those must take a write, such as `1`. Unset, the server's default."""
    neo4j_url: str | None = None
    """Neo4j, such as `"neo4j://host:7687"`. `bolt://` works too, and either takes `+s` or `+ssc`
    for TLS."""
    neo4j_user: str = "neo4j"
    """Who signs in to it."""
    neo4j_password: SecretStr | None = None
    """That user's password, such as `"..."`. Unset, there is no authentication."""
    neo4j_database: str | None = None
    """Its database, such as `"neo4j"`. Unset, the user's home database."""
    namespace: str = Field("trivium", pattern=r"^[a-z][a-z0-9_]{0,39}$")
    """PostgreSQL's schema, and the start of the names of Qdrant's collections."""
    timeout_s: float = Field(10, gt=0, le=3600)
    """For a read. A write gets six times as long."""
    min_free_bytes: int = Field(256 * 1024 * 1024, ge=0)
    """With less room than this on the data folder's disk, new documents are refused."""
    max_browsed_passages: int = Field(200_000, ge=0)
    """A larger collection's entities can't be browsed, since they would all be held in memory."""

    @property
    def write_timeout_s(self) -> float:
        return _WRITE_TIMEOUT_FACTOR * self.timeout_s

    @property
    def kinds(self) -> dict[str, str]:
        return {
            "catalog": "PostgreSQL" if self.catalog_url else "SQLite",
            "vectors": "Qdrant" if self.qdrant_url else "Qdrant Edge",
            "graph": "Neo4j" if self.neo4j_url else "catalog",
        }

    @property
    def needs_folder(self) -> bool:
        """The embedded graph store is part of the catalog, wherever that is."""
        return not (self.catalog_url and self.qdrant_url)

    @model_validator(mode="before")
    @classmethod
    def _treat_blank_as_unset(cls, data: Any) -> Any:
        """A variable that is exported empty means the same as one that isn't exported."""
        return {k: v for k, v in data.items() if v != ""} if isinstance(data, dict) else data

    @field_validator(*_SCHEMES, mode="before")
    @classmethod
    def _check_url(cls, url: Any, info: ValidationInfo) -> Any:
        if not isinstance(url, str) or (info.field_name, url) == ("qdrant_url", IN_MEMORY):
            return url
        url, schemes = url.strip(), _SCHEMES[info.field_name or ""]
        scheme, _, rest = url.partition("://")
        is_catalog = info.field_name == "catalog_url"
        if is_catalog:
            scheme = scheme.partition("+")[0]  # other tools name their driver there
        if scheme.lower() not in schemes or not rest:
            raise ValueError(f"must start with {', '.join(f'{s}://' for s in schemes)}")
        url = f"{scheme.lower()}://{rest}"
        if info.field_name == "neo4j_url" and urlsplit(url).path.strip("/") and "@" not in url:
            raise ValueError("has a path, which Neo4j ignores; name the database in neo4j_database")
        (_check_postgres_url if is_catalog else _check_plain_url)(url)
        return url

    @field_validator("qdrant_api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        value = key.get_secret_value().strip() if key else ""
        if not (value.isascii() and value.isprintable()):
            raise ValueError("must be printable ASCII")
        return SecretStr(value) if value else None

    @model_validator(mode="after")
    def _check_copies(self) -> Self:
        if (self.qdrant_write_consistency_factor or 1) > (self.qdrant_replication_factor or 1):
            raise ValueError("qdrant_write_consistency_factor is above qdrant_replication_factor")
        return self


def _check_address(url: str) -> None:
    try:
        _ = urlsplit(url).port
    except ValueError:  # its message could quote a password
        raise ValueError(
            "has no valid host and port; a password in a URL must be percent-encoded"
        ) from None


def _check_plain_url(url: str) -> None:
    _check_address(url)
    if "@" in url:
        raise ValueError("can't hold a user or password, which have keys of their own")
    if not urlsplit(url).hostname:
        raise ValueError("names no host")


def _check_postgres_url(url: str) -> None:
    _check_address(url)
    options = postgres_options(url)
    for name, value in options.items():
        if name == "schema":
            raise ValueError("has the option 'schema'; name the schema in namespace instead")
        if name not in _POSTGRES_OPTIONS:
            raise ValueError(unknown_name("option", name, _POSTGRES_OPTIONS))
        if (choices := _POSTGRES_OPTIONS[name]) and value not in choices:
            raise ValueError(f"can't have {name}={value[:80]}; choose from {', '.join(choices)}")
        if name == "port" and not (value.isdecimal() and int(value) < 2**16):
            raise ValueError("has no valid port")


def postgres_options(url: str) -> dict[str, str]:
    """As libpq reads them, to which a plus sign isn't a space."""
    pairs = parse_qsl(urlsplit(url).query.replace("+", "%2B"))
    return {name: value for name, value in pairs if name not in _POSTGRES_HINTS}
