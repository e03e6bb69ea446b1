"""Dispatcher takes files, task packets and queue rows, converts them and delivers them."""
