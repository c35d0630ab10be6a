"""The three kinds of data set. Standard library only, since planning a run reads this."""

from typing import Literal

# In `timesurl.data.sets` they are a `LabelledSet`, a `LongSeries` and an `AnomalySet`.
Kind = Literal["labelled", "long", "anomaly"]
