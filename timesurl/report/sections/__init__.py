"""The report's sections, each with the tables and figures of a task."""
