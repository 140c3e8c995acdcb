"""Training the CNN that compares scans."""
