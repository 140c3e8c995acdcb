"""What web, mobile and desktop toolkits give."""
