"""The catalog's formats, which are Alembic's revisions."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from core.errors import StoreError


@cache
def known_formats() -> list[str]:
    """Oldest first."""
    scripts = ScriptDirectory.from_config(_config())
    return [script.revision for script in scripts.walk_revisions()][::-1]


def stored_format(connection: Connection, name: str) -> str | None:
    """None for a database that holds no catalog yet."""
    found = MigrationContext.configure(connection).get_current_revision()
    if found and found not in known_formats():
        raise StoreError(
            f"{name} has the unknown format {found}. If a newer Trivium wrote it, upgrade. "
            "If another program did, point Trivium elsewhere."
        )
    return found


def migrate(connection: Connection, name: str, to: str | None = None) -> None:
    wanted = to or known_formats()[-1]
    if stored_format(connection, name) != wanted:
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, wanted)


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config
