"""What goes into a key: hashes of code and data, and revisions."""
