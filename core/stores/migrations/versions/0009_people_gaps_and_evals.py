"""Format 9: sessions, what makes a run a gap, and evals that a server runs."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_RUNS_AT_A_TIME = 500
_UNANSWERED = {"no_documents", "nothing_related", "no_support"}

_runs = sa.table(
    "runs",
    *map(sa.column, ("id", "collection", "is_unanswered", "last_tried")),
    sa.column("response", sa.JSON),
)


def upgrade() -> None:
    op.add_column("runs", sa.Column("key_filter", sa.JSON()))
    op.add_column(
        "runs", sa.Column("is_unanswered", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for name in ("last_tried", "gap_status"):
        op.add_column("runs", sa.Column(name, TEXT))
    op.create_index("runs_unanswered", "runs", ["collection", "is_unanswered"])
    _note_gaps(op.get_bind())
    _create_evals()
    op.create_table(
        "sessions",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("content", TEXT, nullable=False),
    )


def _note_gaps(connection: sa.Connection) -> None:
    """They count as tried, so that nothing is spent on them before a document changes."""
    listed = sa.text("SELECT name, id, last_change FROM collections")
    for name, id_, last_change in connection.execute(listed).all():
        own = _runs.update().where(_runs.c.collection == name)
        connection.execute(own.values(last_tried=f"{id_}:{last_change}"))
    for id_, response in _abstentions(connection):
        if any(warning["code"] in _UNANSWERED for warning in response["warnings"]):
            connection.execute(_runs.update().where(_runs.c.id == id_).values(is_unanswered=True))


def _abstentions(connection: sa.Connection) -> Iterator[Any]:
    has_abstained = _runs.c.response["status"].as_string() == "abstained"
    page = sa.select(_runs.c.id, _runs.c.response).where(has_abstained).order_by(_runs.c.id)
    last = ""
    while found := connection.execute(page.where(_runs.c.id > last).limit(_RUNS_AT_A_TIME)).all():
        yield from found
        last = found[-1].id


def _create_evals() -> None:
    op.create_table(
        "evals",
        sa.Column("id", TEXT, primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("collection", "status")),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("created_at", "updated_at")),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("options", "progress")),
    )
    op.create_table(
        "eval_questions",
        sa.Column("eval_id", TEXT, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.JSON(), nullable=False) for name in ("question", "records")),
    )
    op.create_table(
        "eval_sources",
        sa.Column("eval_id", TEXT, primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("document_id", TEXT, primary_key=True),
        sa.Column("collection", TEXT, nullable=False),
        sa.Column("is_origin", sa.Boolean(), nullable=False),
    )
    op.create_index("eval_sources_by_document", "eval_sources", ["collection", "document_id"])
