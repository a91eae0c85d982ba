"""What each table and column holds, in words. `discover`, the warehouses' comments, dbt and the docs all take it here.

    streams.py      the functions to call; key.py tells cheaply that their text has not changed
    tables.py       a stream's own description, from subjects.py (what its rows are about) and its grain
    metrics.py      what each metric counts; totals.py adds its unit, and how to total it in one table
    segments.py     what each segment splits rows by
    attributes.py   every other field, by rule from its name and type
    joins.py        how to join on an id or a resource name; values.py lists an enum's values
    own_columns.py  the columns that the connector adds, and the tables that it makes up itself

A description depends only on the release, the query and its field types. It never asks Google, and is plain ASCII.

Reword a column seldom: Airbyte takes that for a change of its schema (see docs/airbyte.md). Then run `make docs`.
"""
