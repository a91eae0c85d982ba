"""PostgreSQL, on psycopg.

Nothing outlives a transaction: no setting, lock or temporary table. A pooler may give each transaction another server
connection, and that connection to another application afterwards.
"""
