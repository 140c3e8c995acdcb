"""Training the network that finds signatures on pages. It sees made-up pages only."""
