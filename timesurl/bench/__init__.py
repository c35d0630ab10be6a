"""Running a suite. Its cells, jobs and store are here, and each folder does one job with them."""
