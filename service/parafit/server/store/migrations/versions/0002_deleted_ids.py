"""Remember which ids were deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "deleted_ids",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("deleted_at", sa.Double, nullable=False, index=True),
    )
