"""`trivium backup` and `trivium restore`, on whichever stores are configured."""

from contextlib import closing
from pathlib import Path

from core.errors import NotFound, StoreError
from core.progress import Progress
from core.stores import backup
from core.stores.catalog import Collection
from core.stores.sqlite import CATALOG_FILE
from core.stores.stores import open_database
from service.app.application import open_application
from service.config import Config


def back_up(config: Config, folder: Path, file: Path, progress: Progress) -> list[Collection]:
    """Reads only the catalog, and so needn't own the data folder."""
    if not config.stores.catalog_url and not (folder / CATALOG_FILE).exists():
        raise NotFound(f"There is no catalog in {folder} to back up. Check TRIVIUM_DATA_DIR.")
    with closing(open_database(folder, config.stores)) as database:
        return backup.back_up(database, file, progress)


def restore(
    config: Config, folder: Path, file: Path, replace: bool, progress: Progress
) -> list[Collection]:
    with open_application(config, folder) as application:
        restored = backup.restore(file, application.stores.database, replace, progress)
        try:
            for collection in restored:
                application.stores.catch_up(collection.name, progress)
        except StoreError as error:
            raise StoreError(
                f"{error} The catalog is restored, and the indexes will be built from it on use."
            ) from error
        application.stores.try_purge()
    return restored
