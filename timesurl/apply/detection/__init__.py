"""`Detector`: tables in, and a verdict for each row out."""
