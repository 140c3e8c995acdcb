"""Enrolling and verifying at a bank branch: an HTTP API, its storage and its pages."""
