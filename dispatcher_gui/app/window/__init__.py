"""What only the window asks for. It uses no Qt, so all of it can run off the GUI thread."""
