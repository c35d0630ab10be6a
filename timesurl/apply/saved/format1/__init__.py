"""The migration of saved models of format 1, which release 0.2.0 wrote."""
