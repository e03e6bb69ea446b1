"""The second stage: from a packet to its deliveries and their outputs."""
