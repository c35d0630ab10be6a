"""What the classical methods share: operations on one channel, its seasons, and a ridge regression."""
