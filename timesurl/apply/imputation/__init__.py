"""`Imputer`, and the ways in which it fills a gap."""
