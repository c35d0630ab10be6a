"""The layouts of the report's tables, their notes, and their LaTeX."""
