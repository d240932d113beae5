"""Format 1: collections, documents, passages, the entity graph, the change log and runs."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "document_id"),
    )
    op.create_index("changes_in_order", "changes", ["collection_id", "sequence"], unique=True)
    op.create_table(
        "collections",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("encoder", TEXT, nullable=False),
        sa.Column("analysis_version", sa.Integer(), nullable=False),
        sa.Column("last_change", sa.BigInteger(), nullable=False),
        sa.Column("documents", sa.BigInteger(), nullable=False),
        sa.Column("passages", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "documents",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("passages", sa.Integer(), nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "id"),
    )
    op.create_table(
        "embeddings",
        sa.Column("key", TEXT, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "entities",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("passages", sa.BigInteger(), nullable=False),
        sa.Column("introductions", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "facets",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("tag", TEXT, nullable=False),
        sa.Column("scale", TEXT, nullable=True),
        sa.Column("magnitude", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("collection_id", "document_id", "tag"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "mentions",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("introduces", sa.Boolean(), nullable=False),
        sa.Column("passage_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "key", "introduces", "passage_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "passages",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("document_id", TEXT, nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("start_offset", sa.Integer(), nullable=False),
        sa.Column("end_offset", sa.Integer(), nullable=False),
        sa.Column("embedding_key", TEXT, nullable=False),
        sa.Column("headings", sa.JSON(), nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("analysis", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "id"),
    )
    op.create_index(
        "passages_by_document",
        "passages",
        ["collection_id", "document_id", "position"],
        unique=False,
    )
    op.create_table(
        "runs",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("collection", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("response", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("runs_in_order", "runs", ["created_at"], unique=False)
    op.create_table(
        "terms",
        sa.Column("collection_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("passages", sa.BigInteger(), nullable=False),
        sa.Column("in_names", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("collection_id", "key"),
        sqlite_with_rowid=False,
    )
