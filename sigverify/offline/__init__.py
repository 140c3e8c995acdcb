"""Signatures on paper: cleaning, locating, matching, and telling copies."""
