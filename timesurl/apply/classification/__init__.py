"""`Classifier`, its features and its read-out."""
