"""Runs the stages' tasks: in this process with a SQLite ledger, and through Procrastinate with a PostgreSQL one."""
