"""Running a suite: its schema, the job plan, the job runner, the store and MLflow."""
