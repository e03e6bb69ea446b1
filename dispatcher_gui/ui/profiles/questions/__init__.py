"""The dialog in which a recipe asks its questions."""
