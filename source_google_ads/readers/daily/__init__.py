"""Streams that are read by day: reports and logs."""
