"""The files of research corpora."""
