"""What is particular to XML task packets: their references, consolidation and discarding."""
