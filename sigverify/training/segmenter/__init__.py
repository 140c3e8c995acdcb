"""Training the network that segments ink. It sees only pages that are composed here, with made-up writing."""
