"""Format 12: cached answers, and the indexes that tell whether one still holds."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "answers",
        sa.Column("collection_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("key", TEXT, primary_key=True),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("last_change", sa.BigInteger(), nullable=False),
        sa.Column("summaries", sa.Integer(), nullable=False),
        sa.Column("content", TEXT, nullable=False),
    )
    op.create_index("answers_by_run", "answers", ["run_id"])
    op.create_index("answers_in_order", "answers", ["created_at"])
    for name, table, columns, given in (
        ("facts_by_start", "facts", ["valid_from", "collection_id"], "valid_from"),
        ("facts_by_end", "facts", ["valid_to", "collection_id"], "valid_to"),
        ("communities_summarized", "communities", ["collection_id"], "summary"),
    ):
        where = sa.text(f"{given} IS NOT NULL")
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
