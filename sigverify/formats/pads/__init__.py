"""What signing pads and their makers' libraries give."""
