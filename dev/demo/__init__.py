"""`make demo`: a sandbox agency, synced into DuckDB, verified and reported on. `make demo-dbt` adds the dbt models."""
