"""The accounts that a config selects, and the managers through which each can be reached."""
