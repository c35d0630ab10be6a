"""The data sets whose results keep what the paper's Figure 2 needs."""

# That figure is drawn on ERing; BasicMotions stands in for it in the offline demo.
ILLUSTRATED = ("ERing", "BasicMotions")
