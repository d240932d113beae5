"""Format 11: the passages that state an alias, by the names on both sides of it."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_KEY, _ALIAS_OF = 0, 6  # in a stored mention


def upgrade() -> None:
    aliases = op.create_table(
        "aliases",
        sa.Column("collection_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("key", TEXT, primary_key=True),
        sa.Column("passage_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )
    stating = sa.text(
        "SELECT collection_id, id, analysis FROM passages WHERE analysis LIKE :mark"
    ).bindparams(mark='%"alias in %')
    found = {
        (collection_id, key, id_)
        for collection_id, id_, analysis in op.get_bind().execute(stating)
        for mention in json.loads(analysis)["mentions"]
        if any(mention[_ALIAS_OF:])
        for key in (mention[_KEY], mention[_ALIAS_OF])
    }
    op.bulk_insert(aliases, [dict(zip(aliases.c.keys(), row, strict=True)) for row in found])
