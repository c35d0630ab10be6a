"""The commands on a user's file: `commands` has their arguments, and each has a module for its work."""
