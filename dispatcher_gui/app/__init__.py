"""The operations that the commands, the window and the job service share."""
