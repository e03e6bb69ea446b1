"""The third stage: from deliveries to their targets."""
