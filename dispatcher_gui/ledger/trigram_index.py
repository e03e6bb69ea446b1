"""The database's own index of `search_texts`, by every three characters in a row. SQLAlchemy can't declare it."""

from contextlib import suppress

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

NAME = "search_trigrams"
_ADD = f"INSERT INTO {NAME} (rowid, text) VALUES (new.packet, new.text);"
_REMOVE = f"INSERT INTO {NAME} ({NAME}, rowid, text) VALUES ('delete', old.packet, old.text);"
_ON_SQLITE = (
    f"CREATE VIRTUAL TABLE {NAME} USING fts5(text, content=search_texts, content_rowid=packet, "
    "tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
    f"CREATE TRIGGER search_text_added AFTER INSERT ON search_texts BEGIN {_ADD} END",
    f"CREATE TRIGGER search_text_removed AFTER DELETE ON search_texts BEGIN {_REMOVE} END",
)
SPACELESS = "translate(text, ' ', 'q')"
"""What PostgreSQL indexes. pg_trgm takes each word by itself, and so couldn't rule out a phrase of common words."""
_SCHEMA_OF_PG_TRGM = "SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'pg_trgm'"


def create(connection: Connection) -> None:
    """A PostgreSQL server that lacks or refuses pg_trgm gets no index. Its searches find the same, more slowly."""
    if connection.dialect.name == "sqlite":
        for statement in _ON_SQLITE:
            connection.exec_driver_sql(statement)
        return
    with suppress(DBAPIError), connection.begin_nested():
        connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        schema = connection.exec_driver_sql(_SCHEMA_OF_PG_TRGM).scalar_one()
        connection.exec_driver_sql(
            f"CREATE INDEX {NAME} ON search_texts USING gin ({SPACELESS} {schema}.gin_trgm_ops)"
        )
