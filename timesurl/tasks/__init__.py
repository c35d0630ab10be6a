"""The evaluation protocols: each module turns a method and a data set into metrics."""
