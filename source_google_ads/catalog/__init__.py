"""The streams that are offered: each a query, a key and a kind, with the columns of its rows."""
