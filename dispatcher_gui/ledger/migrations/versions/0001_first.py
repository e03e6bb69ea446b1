"""The first ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "catalog_files",
        sa.Column("id", Id, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha1", sa.Text(), nullable=False),
        sa.Column("md5", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("sha256"),
    )
    op.create_index("catalog_files_by_md5", "catalog_files", ["md5"], unique=False)
    op.create_index("catalog_files_by_sha1", "catalog_files", ["sha1"], unique=False)
    op.create_table(
        "catalog_vendors",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
    )
    op.create_table(
        "contents",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("root", Id, nullable=False),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("(file IS NULL) <> (data IS NULL)", name="content_is_in_one_place"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "contents_by_file",
        "contents",
        ["file"],
        unique=False,
        sqlite_where=sa.text("file IS NOT NULL"),
        postgresql_where=sa.text("file IS NOT NULL"),
    )
    op.create_index("contents_by_root", "contents", ["root"], unique=False)
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "digests",
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("packet", Id, nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("profile", "digest"),
    )
    op.create_table(
        "instances",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("profiles", sa.Text(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.Column("ready", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "lanes",
        sa.Column("id", Id, nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("destination", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "memos",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "key"),
    )
    op.create_table(
        "notifications",
        sa.Column("id", Id, nullable=False),
        sa.Column("packet", Id, nullable=True),
        sa.Column("profile", sa.Text(), nullable=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("read", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("forwarded", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "notifications_to_forward",
        "notifications",
        ["id"],
        unique=False,
        sqlite_where=sa.text("NOT forwarded"),
        postgresql_where=sa.text("NOT forwarded"),
    )
    op.create_table(
        "origins",
        sa.Column("id", Id, nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "outages",
        sa.Column("place", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("tried", sa.Double(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("place"),
    )
    op.create_table(
        "requests",
        sa.Column("id", Id, nullable=False),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("poll", sa.Boolean(), nullable=False),
        sa.Column("only", sa.Text(), nullable=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "switches",
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("running", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("profile"),
    )
    op.create_table(
        "catalog_families",
        sa.Column("id", Id, nullable=False),
        sa.Column("vendor", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["vendor"],
            ["catalog_vendors.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("vendor", "name"),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("holder", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["holder"],
            ["instances.id"],
        ),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "packets",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("root", Id, nullable=False),
        sa.Column("parent", Id, nullable=True),
        sa.Column("profile", sa.Text(), nullable=False),
        sa.Column("origin", Id, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("flaw", sa.Text(), nullable=True),
        sa.Column("accepted", sa.Double(), nullable=False),
        sa.Column("finished", sa.Double(), nullable=True),
        sa.Column("date", sa.Double(), nullable=False),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("holder", Id, nullable=True),
        sa.Column("in_line", sa.Boolean(), nullable=True),
        sa.Column("has_children", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("crashes", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("resubmits", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("reread", sa.Boolean(), nullable=True),
        sa.Column("fields", sa.Text(), nullable=True),
        sa.Column("files", sa.Text(), nullable=False),
        sa.Column("receipts", sa.Text(), nullable=True),
        sa.CheckConstraint("state <> 'error' OR error IS NOT NULL", name="packet_error_has_a_cause"),
        sa.CheckConstraint(
            "state = 'queued' OR state = 'running' OR state = 'waiting' OR "
            "state = 'done' OR state = 'skipped' OR state = 'error' OR state = 'discarded'",
            name="packet_state",
        ),
        sa.CheckConstraint("stage IS NOT NULL OR finished IS NOT NULL", name="packet_is_never_forgotten"),
        sa.ForeignKeyConstraint(
            ["origin"],
            ["origins.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "packets_by_finish",
        "packets",
        ["finished", "profile", "state"],
        unique=False,
        sqlite_where=sa.text("finished IS NOT NULL"),
        postgresql_where=sa.text("finished IS NOT NULL"),
    )
    op.create_index(
        "packets_by_parent",
        "packets",
        ["parent", "state"],
        unique=False,
        sqlite_where=sa.text("parent IS NOT NULL"),
        postgresql_where=sa.text("parent IS NOT NULL"),
    )
    op.create_index(
        "packets_by_root",
        "packets",
        ["root"],
        unique=False,
        sqlite_where=sa.text("parent IS NOT NULL"),
        postgresql_where=sa.text("parent IS NOT NULL"),
    )
    op.create_index("packets_by_state", "packets", ["state", "profile"], unique=False)
    op.create_index(
        "packets_in_hand",
        "packets",
        ["profile", "stage", "root", "id"],
        unique=False,
        sqlite_where=sa.text("stage IS NOT NULL"),
        postgresql_where=sa.text("stage IS NOT NULL"),
    )
    op.create_table(
        "catalog_packages",
        sa.Column("file", Id, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("named", sa.Text(), nullable=False),
        sa.Column("family", Id, nullable=True),
        sa.Column("placed", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["family"],
            ["catalog_families.id"],
        ),
        sa.ForeignKeyConstraint(
            ["file"],
            ["catalog_files.id"],
        ),
        sa.PrimaryKeyConstraint("file"),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", Id, autoincrement=False, nullable=False),
        sa.Column("packet", Id, nullable=False),
        sa.Column("root", Id, nullable=False),
        sa.Column("lane", Id, nullable=False),
        sa.Column("message", Id, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=True),
        sa.Column("archive", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("fence", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("holder", Id, nullable=True),
        sa.Column("restarts", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("timeout", sa.Double(), nullable=True),
        sa.Column("due", sa.Double(), nullable=True),
        sa.Column("parked", sa.Double(), nullable=True),
        sa.Column("finished", sa.Double(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("uncertain", sa.Boolean(), server_default=sa.text("false"), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.Column("intent", sa.Text(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=True),
        sa.Column("report", sa.Text(), nullable=True),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("request", sa.Text(), nullable=True),
        sa.Column("files", sa.Text(), nullable=True),
        sa.CheckConstraint(
            "(finished IS NULL) = (state = 'queued' OR state = 'running' OR state = 'waiting')",
            name="delivery_finishes_once",
        ),
        sa.CheckConstraint(
            "state = 'queued' OR state = 'running' OR state = 'waiting' OR "
            "state = 'done' OR state = 'skipped' OR state = 'error' OR state = 'discarded'",
            name="delivery_state",
        ),
        sa.ForeignKeyConstraint(
            ["lane"],
            ["lanes.id"],
        ),
        sa.ForeignKeyConstraint(
            ["packet"],
            ["packets.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("deliveries_by_packet", "deliveries", ["packet"], unique=False)
    op.create_index(
        "deliveries_open",
        "deliveries",
        ["lane", "state", "root", "id"],
        unique=False,
        sqlite_where=sa.text("finished IS NULL"),
        postgresql_where=sa.text("finished IS NULL"),
    )
    op.create_index(
        "deliveries_left_staged",
        "deliveries",
        ["lane"],
        unique=False,
        sqlite_where=sa.text("intent IS NOT NULL AND finished IS NOT NULL"),
        postgresql_where=sa.text("intent IS NOT NULL AND finished IS NOT NULL"),
    )
    op.create_table(
        "events",
        sa.Column("id", Id, nullable=False),
        sa.Column("packet", Id, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["packet"],
            ["packets.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("events_by_packet", "events", ["packet"], unique=False)
    op.create_table(
        "job_keys",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("packet", Id, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["packet"],
            ["packets.id"],
        ),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("job_keys_by_packet", "job_keys", ["packet"], unique=False)
    op.create_table(
        "catalog_members",
        sa.Column("package", Id, nullable=False),
        sa.Column("file", Id, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file"],
            ["catalog_files.id"],
        ),
        sa.ForeignKeyConstraint(
            ["package"],
            ["catalog_packages.file"],
        ),
    )
    op.create_index("catalog_members_by_file", "catalog_members", ["file"], unique=False)
    op.create_index("catalog_members_by_name", "catalog_members", ["name"], unique=False)
    op.create_index("catalog_members_by_package", "catalog_members", ["package", "file"], unique=False)
