"""Column names, schemas and ids: from Google's rows to our records. No I/O."""
