"""Format 4: the key's filter that a run or job was made under, and what each key has spent."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("runs", "jobs"):
        op.add_column(table, sa.Column("fence", TEXT))
    op.create_table(
        "spending",
        sa.Column("key_name", TEXT, primary_key=True),
        sa.Column("day", TEXT, primary_key=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost_usd", sa.Double(), nullable=False),
    )
