"""The tables as they are now. Every change here needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()


def _collection(name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Index(f"{name}_by_name", "name", "version", unique=True),
    )


models = _collection("models")
datasets = _collection("datasets")
selections = _collection("selections")
jobs = _collection("jobs")

# Apart from their records, so that listing and resolving never read past them.
payloads = sa.Table(
    "payloads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# What follows the first piece of a large payload.
payload_tails = sa.Table(
    "payload_tails",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("start", sa.BigInteger, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

# The last version given out for each name. It outlives the records, so that no version is reused.
versions = sa.Table(
    "versions",
    metadata,
    sa.Column("collection", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
)

# Where each alias of a model points now.
aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("model_id", sa.Text, nullable=False, index=True),
    sa.Column("moved_at", sa.Double, nullable=False),
)

# Every change to an alias. A removal has no version.
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("alias", sa.Text, nullable=False),
    sa.Column("version", sa.Integer),
    sa.Column("model_id", sa.Text),
    sa.Column("moved_at", sa.Double, nullable=False),
    sa.Index("alias_moves_by_alias", "name", "alias", "position"),
)

job_states = sa.Table(
    "job_states",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False, index=True),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("cancellable", sa.Boolean, nullable=False),
    sa.Column("outcome", sa.Text),
    # Which try holds a running job. Once its lease has ended, another may take the job.
    sa.Column("holder", sa.Text),
    sa.Column("lease_ends_at", sa.Double),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("seed", sa.Text, nullable=False),
    sa.Column("fingerprint", sa.Text),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
)

# Kept as long as idempotency keys are, so that no retry gives a deleted id to something new.
deleted_ids = sa.Table(
    "deleted_ids",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("deleted_at", sa.Double, nullable=False, index=True),
)
