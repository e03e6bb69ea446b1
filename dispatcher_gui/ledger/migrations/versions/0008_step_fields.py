"""The fields that steps gave a packet which they didn't split."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("packets", sa.Column("step_fields", sa.Text()))
