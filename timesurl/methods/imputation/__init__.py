"""The methods that fill gaps, and `auto`, which chooses among them."""
