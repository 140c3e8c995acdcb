"""Linux input events, live or recorded."""
