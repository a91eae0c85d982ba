"""A destination in append + dedup mode."""

from collections import Counter, defaultdict

DELETED_AT = "_ab_cdc_deleted_at"


class Warehouse:
    def __init__(self, deletes=False):
        """With `deletes`, a deletion removes its row; without, it stays as a row, as in PyAirbyte."""
        self._deletes = deletes
        self.tables = defaultdict(dict)

    def load(self, stream, record):
        if self._deletes and record.get(DELETED_AT):
            self.tables[stream].pop(record["id"], None)
        else:
            self.tables[stream][record["id"]] = record

    def rows(self, stream):
        """List the rows that count: not deleted, and of the greatest revision of their account and day."""

        def scope(row):
            return row["customer_id"], row.get("segments_date") or row.get("stat_date")

        newest = defaultdict(int)
        for row in self.tables[stream].values():
            newest[scope(row)] = max(newest[scope(row)], row.get("revision", 0))
        rows = self.tables[stream].values()
        return [row for row in rows if not row[DELETED_AT] and row.get("revision", 0) == newest[scope(row)]]

    def totals(self, stream, column="metrics_cost_micros", by_revision=True):
        """Sum a column by account and day, leaving out zeros."""
        sums = Counter()
        for row in self.rows(stream) if by_revision else self.tables[stream].values():
            sums[row["customer_id"], row.get("segments_date") or row["stat_date"]] += row[column]
        return {key: round(value, 6) for key, value in sums.items() if round(value, 6)}

    def column(self, stream, column):
        return {row["id"]: row[column] for row in self.rows(stream)}
