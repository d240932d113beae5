"""Format 6: a run's steps, documents, conversation, feedback and review, and flows' versions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_RUNS_AT_A_TIME = 500


def upgrade() -> None:
    for name in ("flow", "owner", "conversation"):
        op.add_column("runs", sa.Column(name, TEXT))
    for name in ("steps", "branches"):
        op.add_column("runs", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    op.add_column(
        "runs", sa.Column("is_linked", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("runs_by_conversation", "runs", ["conversation", "created_at"])
    op.create_index("runs_to_link", "runs", ["is_linked", "collection"])
    sources = op.create_table(
        "run_sources",
        sa.Column("run_id", TEXT, primary_key=True),
        sa.Column("document_id", TEXT, primary_key=True),
        sa.Column("collection", TEXT, nullable=False),
        sa.Column("fingerprint", TEXT),
        sa.Column("is_quoted", sa.Boolean(), nullable=False),
    )
    op.create_index("run_sources_by_document", "run_sources", ["collection", "document_id"])
    op.create_table(
        "feedback",
        sa.Column("run_id", TEXT, primary_key=True),
        sa.Column("collection", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("verdict", TEXT, nullable=False),
        sa.Column("answer", TEXT),
        sa.Column("note", TEXT),
        sa.Column("encoder", TEXT, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
    op.create_index("feedback_in_order", "feedback", ["collection", "verdict", "created_at"])
    op.create_table(
        "reviews",
        sa.Column("run_id", TEXT, primary_key=True),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("checkpoint", sa.JSON(), nullable=False),
    )
    op.create_table(
        "flow_versions",
        sa.Column("version", TEXT, primary_key=True),
        sa.Column("flow", sa.JSON(), nullable=False),
    )
    _note_sources(sources)


def _note_sources(sources: sa.Table) -> None:
    """So that a deletion also erases from earlier runs. Any of their sources may be quoted."""
    runs = sa.table(
        "runs", sa.column("id"), sa.column("collection"), sa.column("response", sa.JSON)
    )
    connection, last = op.get_bind(), ""
    page = sa.select(runs).order_by(runs.c.id).limit(_RUNS_AT_A_TIME)
    while found := connection.execute(page.where(runs.c.id > last)).all():
        rows = [
            {"run_id": id_, "document_id": document, "collection": collection, "is_quoted": True}
            for id_, collection, response in found
            for document in {source["document_id"] for source in response["sources"]}
        ]
        if rows:
            connection.execute(sources.insert(), rows)
        last = found[-1].id
