"""Data types: between bytes and documents."""
