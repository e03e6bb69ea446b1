"""The durable record, which is also the only queue."""
