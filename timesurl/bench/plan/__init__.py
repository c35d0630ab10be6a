"""From a suite to its cells, their costs and states, and the jobs that compute them."""
