"""The driver for BigQuery."""
