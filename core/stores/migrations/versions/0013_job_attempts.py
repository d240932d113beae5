"""Format 13: jobs that several processes take, in the order of their arrival."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("attempt", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("jobs_by_status", "jobs", ["status", "created_at"])
