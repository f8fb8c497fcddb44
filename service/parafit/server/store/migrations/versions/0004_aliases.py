"""Aliases of models, and their history."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("model_id", sa.Text, nullable=False, index=True),
        sa.Column("moved_at", sa.Double, nullable=False),
    )
    op.create_table(
        "alias_moves",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("model_id", sa.Text),
        sa.Column("moved_at", sa.Double, nullable=False),
        sa.Index("alias_moves_by_alias", "name", "alias", "position"),
    )
