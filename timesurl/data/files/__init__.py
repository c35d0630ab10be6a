"""Reading a user's own files. `reading` is the way in, and a file passes through these stages.

1. `opening` chooses a reader by the suffix. `sheets` (with `delimited` and `margins`) or `frames` gives a
   `RawTable` of cells. The archives' formats give a `Collection` of series at once.
2. `roles` (with `time_columns`) finds the time, the ids, the label and the values, and `layout` finds which
   way time runs.
3. Where time runs down the rows, `placing` reads the times (`times`, `dates`, `zones`), checks the `repeats`,
   finds the `grid` (`spacing`, `calendars`, `snapping`), and gives the `GriddedTable` of `timeline`.
4. Where many series are wanted, `many_series` and `classes` give a `Collection`.
5. `summary` tells the user what was read, and `own` makes a suite's data set of it.
"""
