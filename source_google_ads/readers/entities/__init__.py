"""Streams that follow Google's change feed, and their histories."""
