"""Reading and writing RTF."""
