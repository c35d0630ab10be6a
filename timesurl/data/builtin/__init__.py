"""The paper's data sets: their catalogue, addresses, downloads and loading."""
