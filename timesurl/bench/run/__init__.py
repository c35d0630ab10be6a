"""Running a plan: the driver, the checks before it starts, and the workers."""
