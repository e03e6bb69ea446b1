"""What each notification is about, and when that ended."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("notifications", sa.Column("cause", sa.Text()))
    op.add_column("notifications", sa.Column("resolved", sa.Double()))
    for cause, about_packet, words in (
        ("failed", True, "% failed: %"),
        ("held", True, "% is held for approval: %"),
        ("unsent", False, "The profile % was deleted with %"),
        ("nothing came", False, "%: nothing has come by %"),
        ("broken", False, "%\nIt is not running."),
        ("broken", False, "%\nIts last good version keeps running."),
    ):
        packet = "IS NOT NULL" if about_packet else "IS NULL"
        query = f"UPDATE notifications SET cause = :cause WHERE packet {packet} AND message LIKE :words"
        op.execute(sa.text(query).bindparams(cause=cause, words=words))
    op.execute(
        "UPDATE notifications SET cause = (SELECT 'outage: ' || min(place) FROM outages WHERE error = message) "
        "WHERE cause IS NULL AND packet IS NULL"
    )
