"""Streams that follow Google's change feed, and their histories.

`reader.py` runs a read in three steps: `pending_changes.py` picks from the feed what to ask for, `fetching.py` asks
Google, and `present_state.py` or `history.py` turns the answer into rows to send.
"""
