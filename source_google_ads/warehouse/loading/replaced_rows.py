"""Count the stored rows that a commit's batches replace.

The counts keep the audit's totals right, and let a commit skip a DELETE that would match no row.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from source_google_ads.common import days
from source_google_ads.common.days import Span
from source_google_ads.warehouse.databases.interface import Database
from source_google_ads.warehouse.loading.batch import AccountDays, Batch
from source_google_ads.warehouse.loading.row_totals import AccountCount, CountQuery, RowTotals, count_rows

# By account and day, for the days that have rows. A table without days uses the single day 0.
DailyTotals = dict[str, dict[int, RowTotals]]


class ReplacedRowCounter:
    """Counts the rows that batches replace. It remembers the reports' counts, so that no day is counted twice."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reports: defaultdict[str, _CountedDays] = defaultdict(_CountedDays)

    def count(self, batches: Sequence[Batch], all_account_ids: Collection[str]) -> dict[str, DailyTotals]:
        """Give, by table, the totals of the stored rows that each batch replaces. It takes one query at most."""
        queries = []
        # By report: the accounts and the days that its query covers.
        covered: dict[str, tuple[set[str], set[int]]] = {}
        for batch in batches:
            if not batch.table.day:
                queries.append(CountQuery(batch.table, batch.replace_condition(batch.replaced)))
            elif uncounted_days := self._reports[batch.table.name].uncounted(batch.replaced):
                account_ids = self._accounts_to_count(batch, all_account_ids)
                condition = batch.replace_condition(account_ids, uncounted_days)
                queries.append(CountQuery(batch.table, condition, is_by_day=True))
                covered[batch.table.name] = (account_ids, uncounted_days)

        replaced: dict[str, DailyTotals] = {}
        for query, counts in zip(queries, count_rows(self._database, queries), strict=True):
            name = query.table.name
            if query.is_by_day:
                account_ids, counted_days = covered[name]
                self._reports[name].remember(account_ids, counted_days, counts)
            else:
                replaced[name] = {count.account_id: {count.day: count.totals} for count in counts}
        for batch in batches:
            if batch.table.day:
                replaced[batch.table.name] = self._reports[batch.table.name].totals_of(batch.replaced)
        return replaced

    def forget(self, committed: Sequence[Batch]) -> None:
        """Drop the counts of the days that these batches have replaced, since they are out of date."""
        for batch in committed:
            if batch.table.day:
                self._reports[batch.table.name].forget(batch.replaced)

    def _accounts_to_count(self, batch: Batch, all_account_ids: Collection[str]) -> set[str]:
        # If the warehouse bills for a whole day of the table, count all accounts at once, or a backfill would pay for
        # that day once for each account.
        if self._database.bills_whole_days:
            return {*batch.replaced, *all_account_ids}
        return set(batch.replaced)


class _CountedDays:
    """The days of one report that have been counted in this run. A run replaces each day once at most."""

    def __init__(self) -> None:
        # By account: the days counted, whether or not they had rows.
        self._spans: defaultdict[str, list[Span]] = defaultdict(list)
        self._totals: DailyTotals = {}

    def uncounted(self, wanted: AccountDays) -> set[int]:
        """Give the wanted days that have not been counted in every account that wants them."""
        uncounted_days: set[int] = set()
        for account_id, wanted_days in wanted.items():
            uncounted_days.update(day for day in wanted_days if not days.holds(self._spans[account_id], day))
        return uncounted_days

    def remember(self, account_ids: Iterable[str], counted_days: Iterable[int], counts: Iterable[AccountCount]) -> None:
        """Keep the `counts` that a query of these accounts and days has given."""
        for count in counts:
            self._totals.setdefault(count.account_id, {})[count.day] = count.totals
        counted_spans = days.spans_of(counted_days)
        for account_id in account_ids:
            for span in counted_spans:
                self._spans[account_id] = days.joined(self._spans[account_id], span)

    def totals_of(self, wanted: AccountDays) -> DailyTotals:
        """Give the totals of those wanted days that have rows."""
        totals: DailyTotals = {}
        for account_id, wanted_days in wanted.items():
            by_day = self._totals.get(account_id, {})
            if with_rows := {day: by_day[day] for day in wanted_days if day in by_day}:
                totals[account_id] = with_rows
        return totals

    def forget(self, replaced: AccountDays) -> None:
        for account_id, replaced_days in replaced.items():
            for span in days.spans_of(replaced_days):
                self._spans[account_id] = days.without(self._spans[account_id], span)
            for day in replaced_days:
                self._totals.get(account_id, {}).pop(day, None)
