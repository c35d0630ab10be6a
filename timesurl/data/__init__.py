"""Data sets: the catalogue, downloads, readers and splits."""
