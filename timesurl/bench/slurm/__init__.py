"""SLURM: a site's limits, a job's request, and the queue."""
