"""What a recipe asks its user, and the profile that comes of the answers."""
