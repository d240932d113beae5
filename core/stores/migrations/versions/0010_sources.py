"""Format 10: the state of the sources in the config."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("name", TEXT, primary_key=True),
        *(sa.Column(name, sa.Double()) for name in ("requested_at", "running_since")),
        sa.Column("last_run", sa.JSON()),
        sa.Column("state", sa.JSON(), nullable=False),
    )
