"""A sample file, taken through the steps of a profile while that is being edited."""
