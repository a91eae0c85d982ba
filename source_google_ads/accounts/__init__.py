"""The accounts that a config stands for, and every route to each."""
