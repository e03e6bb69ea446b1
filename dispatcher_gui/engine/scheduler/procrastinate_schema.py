"""Puts Procrastinate's tables into a PostgreSQL ledger, and keeps them in step with the installed version."""

from pathlib import Path
from typing import Any

from procrastinate.schema import SchemaManager
from sqlalchemy import Connection

from dispatcher_gui.ledger.database import Database

_LAST_MIGRATION = (
    "SELECT to_regclass('procrastinate_jobs') IS NOT NULL, obj_description(to_regclass('procrastinate_jobs'))"
)


def install(db: Database) -> None:
    """Procrastinate keeps no record of its version, so the last migration's name is its main table's comment."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))

    def scripts_to_run(connection: Connection) -> list[str]:
        is_there, last = connection.exec_driver_sql(_LAST_MIGRATION).one()
        if not is_there:
            return [SchemaManager.get_schema()]
        return [path.read_text("utf-8") for path in migrations if last and path.name > last]

    def work(connection: Connection) -> None:
        driver: Any = connection.connection.driver_connection
        for script in scripts_to_run(connection):
            driver.execute(script)
            driver.execute(f"COMMENT ON TABLE procrastinate_jobs IS '{migrations[-1].name}'")

    with db.read() as connection:
        is_current = not scripts_to_run(connection)
    if not is_current:
        db.write(work)
