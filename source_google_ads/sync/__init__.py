"""What to read and what changed. No I/O; the clock is passed in."""
