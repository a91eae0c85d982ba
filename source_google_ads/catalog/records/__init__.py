"""From Google's rows to our records: column names, types and ids.

Much of this runs for every row, so it works on whole columns with `map` and `zip`, which loop in C.
"""
