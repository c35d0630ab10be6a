"""A dress rehearsal of the full run, on made-up data with the true shapes. Its scores mean nothing."""
