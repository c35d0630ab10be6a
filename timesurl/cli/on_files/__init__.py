"""The work of the commands on a user's file: a module per command, and what they share."""
