"""The HTTP routes, and the guards around them."""
