"""Comparing the tables with Google, and repairing them."""
