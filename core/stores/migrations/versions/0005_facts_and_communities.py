"""Format 5: facts, their tables and extractions, and communities."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_OWNER = {"collection_id": sa.BigInteger}


def _create(name: str, key: dict[str, Any], filled: dict[str, Any], **optional: Any) -> None:
    op.create_table(
        name,
        *(
            sa.Column(column, kind, primary_key=True, autoincrement=False)
            for column, kind in (key if "collection_id" in key else _OWNER | key).items()
        ),
        *(sa.Column(column, kind, nullable=False) for column, kind in filled.items()),
        *(sa.Column(column, kind) for column, kind in optional.items()),
    )


def upgrade() -> None:
    texts = (
        "document_id table_id record head head_key relation relation_key tail tail_key tail_type"
    )
    _create(
        "facts",
        {"passage_id": sa.BigInteger, "number": sa.Integer} | _OWNER,
        dict.fromkeys(texts.split(), TEXT)
        | dict.fromkeys(("start_offset", "end_offset"), sa.Integer)
        | dict.fromkeys(("is_single", "is_alias"), sa.Boolean),
        **dict.fromkeys(("magnitude", "valid_from", "valid_to"), sa.Double),
    )
    _create("fact_tables", {"document_id": TEXT, "id": TEXT}, {"shape": TEXT, "description": TEXT})
    _create(
        "extractions",
        {"document_id": TEXT, "key": TEXT},
        {"recipe": TEXT, "statements": sa.JSON},
        passages=sa.Integer,
    )
    _create(
        "communities",
        {"id": TEXT},
        {"level": sa.Integer, "is_leaf": sa.Boolean, "entities": sa.JSON},
        parent=TEXT,
        summary=TEXT,
        written_from=sa.JSON,
    )
    _create(
        "memberships",
        {"community": TEXT, "rank": sa.Integer},
        {"passage_id": sa.BigInteger},
    )
    _create("community_cursors", {}, {"last_change": sa.BigInteger})
    for name, table, *columns in (
        ("facts_by_head", "facts", "head_key", "collection_id"),
        ("facts_by_tail", "facts", "tail_key", "collection_id"),
        ("facts_by_row", "facts", "record", "table_id", "relation_key"),
        ("fact_tables_by_shape", "fact_tables", "collection_id", "shape"),
        ("memberships_by_passage", "memberships", "collection_id", "passage_id"),
        ("extractions_by_key", "extractions", "collection_id", "key"),
    ):
        op.create_index(name, table, columns)
    names_row = sa.text("head_key = tail_key")
    op.create_index(
        "facts_that_name_rows",
        "facts",
        ["collection_id", "table_id"],
        sqlite_where=names_row,
        postgresql_where=names_row,
    )
