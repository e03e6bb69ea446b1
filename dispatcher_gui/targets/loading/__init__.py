"""The parts of the `sql` target."""
