"""A reader for each kind of stream: what is due, how to fetch it, and what that changes."""
