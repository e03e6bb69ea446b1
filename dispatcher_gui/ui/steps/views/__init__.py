"""The ways of showing the sample, some of which let the user set up steps by pointing."""
