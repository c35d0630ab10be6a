"""All of MLflow: copying results into it, collecting them for the report, and its web interface."""
