"""Printers: IPP, a raw port, and the system's queues."""
