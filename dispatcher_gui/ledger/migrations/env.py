"""Alembic runs the migrations inside the transaction that `ledger.store` has open."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
