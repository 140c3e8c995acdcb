"""Training the pen networks. It needs the `train` extra, and is the only package that imports torch."""
