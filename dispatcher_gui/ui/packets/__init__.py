"""Looking at packets, and acting on them."""
