"""Finding packets by their text: the index, and the queries that use it."""
