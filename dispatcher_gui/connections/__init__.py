"""What sources and targets share."""

AS_CLERK = "--as-clerk"
"""Makes the packaged app, which has no Python to offer, into one of its own clerks."""
