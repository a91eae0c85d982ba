"""The arithmetic of days and intervals. The clock is passed in."""
