"""Procrastinate has the locks and heartbeats of instances that share a ledger."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.drop_table("leases")
    op.execute("UPDATE instances SET profiles = '{}'")
    for name in "seen", "ready":
        op.drop_column("instances", name)
