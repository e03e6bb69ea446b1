"""What has been going on: the overview, the notifications and the log."""
