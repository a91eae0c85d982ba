"""Ledgers: records of the keys and hashes that were sent, so that later syncs send only differences."""
