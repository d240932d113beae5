"""A backup is the catalog as one SQLite file, whichever database it came from.

So it is migrated like any catalog, and a data folder's own file can be restored as it is.
"""

import dataclasses
import secrets
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, MetaData, Table, func, select

from core.errors import InvalidInput, NotFound, StoreError
from core.progress import Progress
from core.stores import schema
from core.stores.catalog import STAGING_PREFIX, Catalog, Collection
from core.stores.database import Database, Rows
from core.stores.migrations import stored_format
from core.stores.retirement import Retirement
from core.stores.sqlite import CATALOG_FILE, Sqlite

_ROWS_AT_A_TIME = 2000
_LONG_ROWS_AT_A_TIME = {
    "documents": 50,
    "runs": 200,
    "jobs": 50,
    "job_items": 16,
    "eval_questions": 50,
}
_SHARED_BY_COLLECTIONS = (
    schema.embeddings,
    schema.runs,
    schema.run_sources,
    schema.feedback,
    schema.reviews,
    schema.flow_versions,
    schema.jobs,
    schema.job_items,
    schema.sources,
    schema.spending,
    schema.evals,
    schema.eval_questions,
    schema.eval_sources,
)
_SQLITE_HEADER = b"SQLite format 3\0"


def back_up(source: Database, file: Path, progress: Progress) -> list[Collection]:
    """Leaves the source as it is, unmigrated, so that this can come before an upgrade."""
    if file.is_dir():
        raise InvalidInput(
            f"{file} is a folder. Name a file in it, such as {file / 'monday.sqlite'}."
        )
    if file.exists():
        raise InvalidInput(f"{file} already exists. Name a new file, or remove that one first.")
    with _written_whole(file) as partial, source.snapshot() as reading:
        format_ = stored_format(reading, source.name)
        if format_ is None:
            raise NotFound(f"{source.name} is empty, so there is nothing to back up.")
        target = Sqlite(partial, f"The backup {file}", format_)
        with closing(target), target.transaction() as writing:
            tables = MetaData()
            tables.reflect(writing)
            for done, table in enumerate(tables.sorted_tables):
                for rows in _read(reading, table):
                    progress("Backing up", done, len(tables.tables))
                    target.insert(writing, table, rows)
            return _users_own([Collection(*r) for r in writing.execute(select(schema.collections))])


def restore(path: Path, target: Database, replace: bool, progress: Progress) -> list[Collection]:
    """Adds the backup's collections, runs and jobs, all or none. The indexes then catch up."""
    with _migrated_copy(path / CATALOG_FILE if path.is_dir() else path) as source:
        collections = _users_own(Catalog(source).every_collection())
        with source.snapshot() as reading, target.transaction(no_timeout=True) as writing:
            # New ids, or an index that the original built would be taken for the copy's.
            new_ids = {each.id: secrets.randbits(63) for each in collections}
            _claim_names(
                target,
                writing,
                [dataclasses.replace(c, id=new_ids[c.id]) for c in collections],
                replace,
            )

            def copy(table: Table, *conditions: Any, **changed: int) -> None:
                count = select(func.count()).select_from(table).where(*conditions)
                done, total = 0, reading.execute(count).scalar_one()
                for rows in _read(reading, table, *conditions):
                    progress(f"Restoring {table.name}", done, total)
                    target.insert(writing, table, [{**row, **changed} for row in rows])
                    done += len(rows)

            for old_id, new_id in new_ids.items():
                for table in schema.OWNED_BY_COLLECTIONS:
                    copy(table, table.c.collection_id == old_id, collection_id=new_id)
            for table in _SHARED_BY_COLLECTIONS:
                copy(table)
    return collections


def _claim_names(
    target: Database, writing: Connection, collections: list[Collection], replace: bool
) -> None:
    """Before anything is copied, so that no one creates one of them meanwhile."""
    for collection in collections if replace else ():
        Retirement(target).retire_within(writing, collection.name)
    target.insert(writing, schema.collections, [vars(each) for each in collections])
    claimed = set(writing.scalars(select(schema.collections.c.id)))
    if clashes := [repr(each.name) for each in collections if each.id not in claimed]:
        raise InvalidInput(
            f"The backup's {', '.join(clashes)} would overwrite what is there now, so nothing was "
            "restored. Add --replace to do that."
        )


def _users_own(collections: list[Collection]) -> list[Collection]:
    return [each for each in collections if not each.name.startswith(STAGING_PREFIX)]


def _read(connection: Connection, table: Table, *conditions: Any) -> Iterator[Rows]:
    size = _LONG_ROWS_AT_A_TIME.get(table.name, _ROWS_AT_A_TIME)
    query = select(table).where(*conditions).execution_options(yield_per=size)
    with connection.execute(query) as result:
        for rows in result.partitions(size):
            yield [row._asdict() for row in rows]


@contextmanager
def _written_whole(file: Path) -> Iterator[Path]:
    """A file to write, which only its owner can read, and which gets its name once complete."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".partial-") as scratch:
            partial = Path(scratch) / CATALOG_FILE
            partial.touch(mode=0o600)
            yield partial
            with closing(sqlite3.connect(partial)) as connection:
                connection.execute("PRAGMA journal_mode = DELETE")  # readable on read-only media
            partial.replace(file)
    except FileExistsError as error:
        raise InvalidInput(f"{file} can't be written: {error.filename} isn't a folder.") from error
    except OSError as error:
        raise InvalidInput(f"{file} can't be written: {error.strerror}.") from error


@contextmanager
def _migrated_copy(file: Path) -> Iterator[Sqlite]:
    name = f"The backup {file}"
    try:
        with file.open("rb") as start:
            is_sqlite = start.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError as error:
        raise InvalidInput(f"{file} can't be read: {error.strerror}.") from error
    not_a_backup = f"{file} isn't a Trivium backup. Give a file that `trivium backup` wrote."
    if not is_sqlite:
        raise InvalidInput(not_a_backup)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / CATALOG_FILE
        _copy_checked(file, copy)
        with closing(Sqlite(copy, name)) as database:
            with database.snapshot() as connection:
                if stored_format(connection, name) is None:
                    raise InvalidInput(not_a_backup)
            yield database


def _copy_checked(file: Path, copy: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
            (verdict,) = target.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        raise StoreError(f"{file} can't be copied to {copy.parent.parent}: {error}.") from error
    except sqlite3.DatabaseError as error:
        verdict = str(error)
    if verdict != "ok":
        cause = verdict.splitlines()[-1]
        raise InvalidInput(f"{file} is damaged or cut short ({cause}), so nothing was restored.")
