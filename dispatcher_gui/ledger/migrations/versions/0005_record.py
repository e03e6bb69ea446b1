"""Packets that outlive their bytes, checksums, and the search index. The index is filled when it is first needed."""

import sqlalchemy as sa
from alembic import op

from dispatcher_gui.ledger import trigram_index

revision = "0005"
down_revision = "0004"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("packets", sa.Column("expired", sa.Boolean()))
    op.create_table(
        "checksums",
        sa.Column("content", _ID, primary_key=True, autoincrement=False),
        sa.Column("root", _ID, nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
    )
    op.create_index("checksums_by_root", "checksums", ["root"])
    op.create_table(
        "search_texts",
        sa.Column("packet", _ID, primary_key=True, autoincrement=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("stale", sa.Boolean()),
    )
    trigram_index.create(op.get_bind())
    op.drop_index("packets_by_finish")
    for name, table, columns, condition in (
        (
            "packets_by_finish",
            "packets",
            ["finished", "profile", "state", "expired"],
            "finished IS NOT NULL AND expired IS NULL",
        ),
        ("packets_expired", "packets", ["finished"], "expired IS NOT NULL"),
        ("packets_with_error", "packets", ["id"], "error IS NOT NULL"),
        ("search_texts_stale", "search_texts", ["packet"], "stale IS NOT NULL"),
    ):
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
