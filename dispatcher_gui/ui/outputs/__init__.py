"""Shows files, and previews what a profile or a packet would send."""
