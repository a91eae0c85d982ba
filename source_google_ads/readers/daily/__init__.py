"""Streams that are read by day: reports and logs.

reader.py plans an account's reads from the dates in windows.py, and days_read.py is one such read. In a worker,
day_ranges.py groups the rows of report.py, log.py or spend.py into complete days. Then, on the main thread, old_ends.py
rules on the empty days, and day_updates.py compares the others with the ledger.

state/reopening.py lists every reason why a day is read again.
"""
