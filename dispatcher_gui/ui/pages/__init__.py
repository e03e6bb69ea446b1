"""The widgets in which the user points at a sample's pages: the page picker and the ruler."""
