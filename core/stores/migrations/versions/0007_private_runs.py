"""Format 7: who asked a run, whether it expires, and what tells that it has gone stale."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_RUNS_AT_A_TIME = 500
_OVER_EVERYTHING = {"facts", "global"}

_runs = sa.table(
    "runs",
    *map(sa.column, ("id", "collection", "owner", "asker", "collection_state")),
    sa.column("response", sa.JSON),
)


def upgrade() -> None:
    for name in ("asker", "collection_state"):
        op.add_column("runs", sa.Column(name, TEXT))
    # Runs that were stored with no limit stay, and only writers could give feedback.
    op.add_column(
        "runs", sa.Column("expires", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column(
        "feedback", sa.Column("trusted", sa.Boolean(), nullable=False, server_default=sa.true())
    )
    op.add_column("changes", sa.Column("last_deletion", sa.BigInteger()))
    op.add_column("retired", sa.Column("successor", sa.BigInteger()))
    op.create_index("runs_by_asker", "runs", ["asker", "created_at"])
    connection = op.get_bind()
    _note_askers(connection)
    _note_states(connection)


def _note_askers(connection: sa.Connection) -> None:
    """They are known for conversations and paused runs. The rest are for admins alone."""
    connection.execute(_runs.update().values(asker=_runs.c.owner))
    reviews = sa.table("reviews", sa.column("run_id"), sa.column("checkpoint", sa.JSON))
    for run_id, checkpoint in connection.execute(sa.select(reviews)).all():
        if key := checkpoint["reach"].get("key"):
            connection.execute(_runs.update().where(_runs.c.id == run_id).values(asker=key))


def _note_states(connection: sa.Connection) -> None:
    """A stored count is taken to hold until its collection next changes."""
    counted = sa.text("SELECT name, last_change, documents, passages FROM collections")
    states = {name: ":".join(map(str, state)) for name, *state in connection.execute(counted)}
    for id_, collection, response in _every_run(connection):
        routes = {each.get("route") for each in (response, *response.get("workers", ()))}
        if routes & _OVER_EVERYTHING:
            state = states.get(collection, "")
            connection.execute(
                _runs.update().where(_runs.c.id == id_).values(collection_state=state)
            )


def _every_run(connection: sa.Connection) -> Iterator[Any]:
    page = sa.select(_runs.c.id, _runs.c.collection, _runs.c.response).order_by(_runs.c.id)
    last = ""
    while found := connection.execute(page.where(_runs.c.id > last).limit(_RUNS_AT_A_TIME)).all():
        yield from found
        last = found[-1].id
