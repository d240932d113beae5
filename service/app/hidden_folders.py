"""Finds the folders that a filter excludes in vain, as it does if their path is mistyped."""

from collections.abc import Iterator

from core.records.filters import Filter
from core.stores.catalog import Catalog
from service.config.server import ServerSettings


def folders_that_hide_nothing(settings: ServerSettings, catalog: Catalog) -> Iterator[str]:
    filters = (grant.filter for grant in (*settings.keys, *settings.oidc.groups) if grant.filter)
    clauses = (clause for where in filters for clause in (where, *(where.any_of or ())))
    excluded = {f for clause in clauses if clause.exclude for f in clause.exclude.folders or ()}
    collections = [each for each in catalog.every_collection() if each.documents]
    for folder in sorted(excluded) if collections else ():
        inside = Filter(folders=[folder])
        if not any(catalog.documents(each, 1, where=inside) for each in collections):
            yield (
                f"A filter excludes {folder!r}, but no document's id starts with that, so it hides "
                "nothing. An id starts with the name of the folder that was ingested."
            )
