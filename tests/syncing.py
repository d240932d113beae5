"""Runs the sources of an application's config, without a server's thread."""

from service.app.callers import OWNER


def sync(app, name="docs"):
    """Runs it now, and returns how that went."""
    app.sources.request(name, OWNER)
    return run_due(app, name)


def run_due(app, name="docs"):
    app.source_runner.run_due(app.indexer)
    return next(each for each in app.sources.visible_to(OWNER, None) if each.name == name).last_run


def counts(run):
    assert not run.detail, run
    return run.added, run.replaced, run.removed, run.unchanged


def held(app, collection="default"):
    catalog = app.stores.catalog
    if not (found := catalog.find_collection(collection)):
        return {}
    ids = [each.id for each in catalog.documents(found, found.documents)]
    return {each.id: each for each in catalog.whole_documents(found, ids)}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder
