"""Runs PyAirbyte, dbt and SQL in .venv-host, for the demo and the tests, which live in .venv.

`host.client`, `host.connector`, `host.forks` and `host.postgres` run in .venv, `host.guard` in both, and the
rest in .venv-host. For Snowflake, the worker runs dbt and `host.snowflake_query` in .venv-dbt-snowflake.
"""
