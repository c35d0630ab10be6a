"""A suite file: its schema, the settings of a run, and the selection of cells."""
