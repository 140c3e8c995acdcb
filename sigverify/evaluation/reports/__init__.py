"""From trials to figures, and those as JSON and as a page."""
