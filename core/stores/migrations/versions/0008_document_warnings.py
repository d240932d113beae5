"""Format 8: what a document's parser left unread."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "document_warnings",
        sa.Column("collection_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("document_id", TEXT, primary_key=True),
        sa.Column("warnings", sa.JSON(), nullable=False),
    )
