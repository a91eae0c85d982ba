"""Writing a sync's rows and state to the tables, and auditing them."""
