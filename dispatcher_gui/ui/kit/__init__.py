"""What every page is made of. It knows nothing of profiles or packets."""
