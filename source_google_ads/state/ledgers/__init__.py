"""Ledgers: records of the keys and hashes that were sent, so that later syncs send only differences.

A ledger is kept by partition: one account's day of a report or log, or all its rows of another stream. A fingerprint is
the hash of one row, and a digest is the hash of a partition.
"""
