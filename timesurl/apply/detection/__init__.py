"""`Detector`, and the checks that it makes."""
