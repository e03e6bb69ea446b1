"""The Packet Builder."""
