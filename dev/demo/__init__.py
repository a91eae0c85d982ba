"""`make demo`: a sandbox agency, synced through PyAirbyte into DuckDB and modelled with dbt."""
