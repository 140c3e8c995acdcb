"""What readers share: views of the input, units, and assembling strokes."""
