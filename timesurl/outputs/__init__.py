"""What joins the benchmark to the report: the last step of a run, and the views of it in MLflow."""
