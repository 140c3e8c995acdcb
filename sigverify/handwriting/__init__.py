"""Free handwriting, from a pen or on paper: what in it shows the writer, whatever the text."""
