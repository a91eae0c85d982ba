"""Streams that have no change feed, and are read whole each time."""
