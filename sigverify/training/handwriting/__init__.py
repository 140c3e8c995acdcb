"""Training the handwriting bundle."""
