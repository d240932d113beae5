"""What a Qdrant server enforces and its in-memory mode doesn't, checked on the calls we make."""

from unittest.mock import Mock

import pytest
from qdrant_client import models

from core.errors import NotYetSearchable
from core.records.documents import Document
from core.stores.servers.qdrant import PAYLOAD_INDEXES
from tests.corpus import DOCUMENTS, FACT

SERVER_REQUEST_LIMIT = 32 * 1024 * 1024


@pytest.fixture
def app(open_app, stores_on):
    return open_app(None, stores=stores_on("qdrant", qdrant_shard_number=2))


@pytest.fixture
def client(app):
    """The real client, with its calls recorded."""
    app.stores.vectors._client = Mock(wraps=app.stores.vectors._client)
    return app.stores.vectors._client


def filtered_fields(where, prefix=""):
    for condition in (*(where.must or ()), *(where.should or ()), *(where.must_not or ())):
        if isinstance(condition, models.Filter):
            yield from filtered_fields(condition, prefix)
        elif isinstance(condition, models.NestedCondition):
            yield from filtered_fields(condition.nested.filter, f"{condition.nested.key}.")
        else:
            yield prefix + condition.key


def test_every_field_in_a_filter_is_indexed_before_any_point_is_written(app, client, ask):
    app.indexer.add("default", DOCUMENTS)
    where = {"document_ids": ["a"], "metadata": {"team": "x", "year": {"gte": 1}}}
    ask(app, FACT, filter=where, synthesize=False)
    sent = [client.query_batch_points.call_args.args[1][0], client.delete.call_args.args[1]]
    assert {field for each in sent for field in filtered_fields(each.filter)} == {*PAYLOAD_INDEXES}
    before = client.method_calls[: [call[0] for call in client.method_calls].index("upsert")]
    assert {c.args[1] for c in before if c[0] == "create_payload_index"} == {*PAYLOAD_INDEXES}
    assert client.create_collection.call_args.kwargs["shard_number"] == 2


def test_writes_wait_fit_a_request_and_use_ids_that_a_server_takes(app, client):
    text = "".join(f"# Part {n}\n\nSome words.\n\n" for n in range(42))
    app.indexer.add("default", [Document(text=text, metadata={"n": [*range(10_000)]})])
    *writes, _cursor = [call.args[1] for call in client.upsert.call_args_list]
    sizes = [len(models.PointsList(points=points).model_dump_json()) for points in writes]
    assert max(sizes) < SERVER_REQUEST_LIMIT < sum(sizes)
    assert all(0 <= point.id < 2**64 for points in writes for point in points)
    assert all(
        c.kwargs["wait"] for c in client.upsert.call_args_list + client.delete.call_args_list
    )


def test_requests_that_arrive_late_spare_what_a_later_step_wrote(app, client, ask):
    app.indexer.add("default", DOCUMENTS[:1])
    late = [client.upsert.call_args_list[0], client.delete.call_args]
    app.indexer.add("default", [DOCUMENTS[0].model_copy(update={"metadata": {"team": "new"}})])
    for method, call in zip((client.upsert, client.delete), late, strict=True):
        method(*call.args, **call.kwargs)
    assert ask(app, "Kestrel", filter={"metadata": {"team": "new"}}, synthesize=False).sources


def test_a_write_that_is_only_queued_does_not_move_the_cursor(app, client):
    client.delete.return_value = models.UpdateResult(status=models.UpdateStatus.WAIT_TIMEOUT)
    with pytest.raises(NotYetSearchable, match="Qdrant"):
        app.indexer.add("default", DOCUMENTS)
    assert app.stores.vectors.cursor(app.stores.catalog.collection("default")) == 0
