"""Lease each job to one try, and keep large payloads in pieces."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("job_states", sa.Column("holder", sa.Text))
    op.add_column("job_states", sa.Column("lease_ends_at", sa.Double))
    op.drop_table("executors")
    op.create_table(
        "payload_tails",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("start", sa.BigInteger, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
