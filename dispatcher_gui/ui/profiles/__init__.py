"""Setting profiles up."""
