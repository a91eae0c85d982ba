"""Each command for people as a function. None prints: it returns its result, or speaks through a callback."""
