"""`Classifier`, and the forms of its input."""
