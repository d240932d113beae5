"""Format 2: a record of deleted collections, so that an index that was away can drop them later."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

BY_COLLECTION = ("changes", "documents", "entities", "facets", "mentions", "passages", "terms")


def upgrade() -> None:
    op.create_table(
        "retired",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("purge_at", sa.Double(), nullable=False),
        sa.Column("purged", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("passages_by_embedding", "passages", ["embedding_key"])
    # An interrupted reindex now resumes, but format 1's copies may be of a collection long gone.
    op.execute("INSERT INTO retired SELECT id, 0, false FROM collections WHERE name LIKE '.%'")
    op.execute("DELETE FROM collections WHERE name LIKE '.%'")
    # With statistics, PostgreSQL takes a collection that is newer than they are to be empty, and
    # so any index that starts with its id to be as good as the right one.
    for table in BY_COLLECTION if op.get_bind().dialect.name == "postgresql" else ():
        op.execute(f"ALTER TABLE {table} ALTER COLUMN collection_id SET STATISTICS 0")
