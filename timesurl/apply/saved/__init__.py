"""Saved models: their file, and the migration of files that earlier releases wrote."""
