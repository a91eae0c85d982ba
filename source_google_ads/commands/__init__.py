"""`sync`, `verify` and `status` as functions that print nothing and return their result."""
