"""Folders on servers: one `FileSystem` for each protocol, whose library is imported when it connects."""
