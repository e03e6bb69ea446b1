"""The parts of the `http` source."""
