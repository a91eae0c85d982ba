"""`make demo`: a sandbox agency, synced into DuckDB, verified, and modelled with dbt."""
