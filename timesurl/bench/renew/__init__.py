"""Giving changed code a new revision, or keeping its revision on evidence: `make revisions`."""
