"""A user's own files: reading them, their columns and dates, and the time grid."""
