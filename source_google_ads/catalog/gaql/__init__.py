"""A query as a value: parse, validate, render. No I/O."""
