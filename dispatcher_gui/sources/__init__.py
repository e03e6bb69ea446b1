"""Where packets come from: one module for each type."""
