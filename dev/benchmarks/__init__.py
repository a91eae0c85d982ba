"""Measurements of speed, memory, state and quota against the sandbox."""
