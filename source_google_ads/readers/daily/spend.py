"""Read ad_spend_daily: the ad report, plus a row for what each campaign spent outside its ads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from source_google_ads.catalog.gaql.query import Query
from source_google_ads.catalog.records import spend
from source_google_ads.catalog.records.packing import digest
from source_google_ads.catalog.resources.reports import AD_SPEND_DAILY, CONVERSIONS_BY_ACTION, COUNTED_ACTIONS
from source_google_ads.common import days, schedule
from source_google_ads.common.days import Span, day_text
from source_google_ads.google.accounts.account import Account
from source_google_ads.google.api.client import Client
from source_google_ads.readers.contract import Delivery, Fetch, Read, StreamContext
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import DatedRows, Days, ReplyEndCheck, SpanFetch
from source_google_ads.readers.daily.read_again import read_again
from source_google_ads.readers.daily.reader import DailyReader
from source_google_ads.readers.daily.report import search_days
from source_google_ads.readers.daily.windows import REOPENED_DAYS, WEEKLY_READ_DAYS
from source_google_ads.readers.empty_answers import MANY
from source_google_ads.readers.queries import within
from source_google_ads.state.positions import SpendCursor
from source_google_ads.state.reopening import Reason

# Google keeps 37 months of days.
_MOST_DAYS_KEPT = 37 * 31


class SpendReader(DailyReader):
    """Reads ad_spend_daily by day and, once a day, the conversion actions that `attribution_setting` describes."""

    def __init__(self, context: StreamContext[SpendCursor]) -> None:
        super().__init__(context, _SpendRows(context))

    def note_config(self, account: Account) -> None:
        """Also read every day again if the account's client key has changed, since each row holds it."""
        super().note_config(account)
        cursor: SpendCursor = self._context.state.cursor(account.id)
        client_key = digest(_account_columns(self._context, account).client_key)
        if cursor.client_key != client_key:
            cursor.client_key = client_key
            cursor.is_stale = True
            read_again(self._context, account.id, days.ALL_DAYS, Reason.CHANGED_CLIENT_KEY)

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        """Before a poll, refresh `attribution_setting` from the conversion actions, once each `reread_interval`."""
        context = self._context
        cursor: SpendCursor = context.state.cursor(account.id)
        reads = super().reads(account, is_due)
        is_attribution_due = schedule.is_due(cursor.attribution_at, context.config.reread_interval, context.now)
        if is_attribution_due and is_due and reads[0].days:
            today = account.today(context.now).toordinal()
            return [_AttributionRead(cursor, today, context.now), *reads]
        return reads


def _account_columns(context: StreamContext[SpendCursor], account: Account) -> spend.AccountColumns:
    """Gather the values that all of an account's rows share."""
    client_key = context.config.client_keys.get(account.id, account.id)
    attribution = context.state.cursor(account.id).attribution
    return spend.AccountColumns(account.id, client_key, account.currency, attribution)


class _SpendRows:
    """The `DailyRows` of ad_spend_daily, which joins a query of ads and a query of campaigns day by day."""

    def __init__(self, context: StreamContext[SpendCursor]) -> None:
        self._context = context
        self._today = datetime.fromtimestamp(context.now, UTC).toordinal()
        self._layout = spend.SpendLayout(context.selected)
        self.columns = spend.SPEND_COLUMNS
        self.identity = spend.SPEND_IDENTITY

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        return partial(
            self._fetch, _account_columns(self._context, account), self._days_with_ads(account.id), check_reply_end
        )

    def _days_with_ads(self, account_id: str) -> list[Span]:
        """List the stored days that have rows of ads. After an upgrade or lost state, ask the table or the ledger."""
        state = self._context.state
        cursor = state.cursor(account_id)
        if cursor.days_with_ads is None:
            if state.table_days and (cursor.polled_at or cursor.repairs):
                cursor.days_with_ads = days.spans_of(state.table_days.with_ads(account_id))
            else:
                cursor.days_with_ads = days.spans_of(self._days_with_ads_in_ledger(account_id))
        return cursor.days_with_ads

    def _days_with_ads_in_ledger(self, account_id: str) -> Iterator[int]:
        ledger = self._context.state.ledgers.of(account_id)
        for day in range(self._today - _MOST_DAYS_KEPT, self._today + 2):
            contents = ledger.recall(day)
            if contents and any(map(spend.is_of_an_ad, contents.keys or ())):
                yield day

    def note_sent(self, account: Account, item: Days) -> None:
        """Note which of these days now have rows of ads. Only the first can."""
        cursor = self._context.state.cursor(account.id)
        cursor.days_with_ads = days.without(self._days_with_ads(account.id), item.span)
        if any(map(spend.is_of_an_ad, item.snapshot.keys)):
            cursor.days_with_ads = days.joined(cursor.days_with_ads, Span(item.span.first, item.span.first))

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return spend.columns_of(fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return self._layout.tombstones(keys, _account_columns(self._context, account), day)

    def _fetch(
        self,
        account_columns: spend.AccountColumns,
        days_with_ads: Sequence[Span],
        check_reply_end: ReplyEndCheck,
        client: Client,
        span: Span,
    ) -> Iterator[DatedRows]:
        """Yield each day's rows, newest first: its ads, and what each campaign spent outside them."""
        # Query ads before campaigns, so that spend between the 2 queries cannot make the remainder negative.
        ads = _RowsByDay(client, AD_SPEND_DAILY.query, span)
        campaigns = _RowsByDay(client, AD_SPEND_DAILY.companions[0], span)
        if ads.has_ended and not campaigns.has_ended and span.first < self._today - REOPENED_DAYS:
            # No later poll reads these days, and their rows would be the campaigns' for good. So ask once more.
            ads = _RowsByDay(client, AD_SPEND_DAILY.query, span)
        # The stored days with ads that the reply of ads lacks, counted when it ends.
        vanished_days = 0
        while not (ads.has_ended and campaigns.has_ended):
            day = max(ads.next_day, campaigns.next_day)
            if campaigns.has_ended:
                check_reply_end(day, MANY)  # what an ad spends, its campaign spends too
            if ads.has_ended and days.holds(days_with_ads, day):
                vanished_days = vanished_days or days.count_within(days_with_ads, Span(span.first, day))
                check_reply_end(day, vanished_days)
            spends = ads.take(day)
            spends += spend.outside_ads(campaigns.take(day), spends)
            rows = self._layout.convert(spends, account_columns, day_text(day), client.field_selection.left_out)
            yield [day] * len(spends), rows


@dataclass(eq=False)
class _AttributionRead(Read[str]):
    """A read of the attribution models and windows of an account's conversion actions."""

    cursor: SpendCursor
    today: int
    now: int

    def start(self) -> Fetch[str]:
        return lambda client: [[self._fetch(client)]]

    def _fetch(self, client: Client) -> str:
        """Query the conversion actions, and describe those that count as the value of `attribution_setting`."""
        action_rows = client.search_all(COUNTED_ACTIONS)
        actions = (row["conversionAction"] for row in action_rows)
        with_conversions = []
        # A campaign's goals can count an action whatever its flags say, so check which actions have conversions.
        if any(action.get("status") == "ENABLED" and not spend.counts_by_its_flags(action) for action in actions):
            recent_days = Span(self.today - WEEKLY_READ_DAYS, self.today)
            for row in client.search_all(within(CONVERSIONS_BY_ACTION, recent_days)):
                if row.get("metrics", {}).get("conversions"):
                    with_conversions.append(row["segments"]["conversionAction"])
        return spend.attribution_setting(action_rows, with_conversions)

    def take(self, item: str) -> Delivery:
        self.cursor.attribution = item
        self.cursor.attribution_at = self.now
        return Delivery()


class _RowsByDay:
    """The rows of one of the two queries, taken day by day, newest first."""

    def __init__(self, client: Client, query: Query, span: Span) -> None:
        self._rows = self._dated_spends(client, query, span)
        # The next row's day and spend. None once the reply has ended.
        self._next = next(self._rows, None)

    @staticmethod
    def _dated_spends(client: Client, query: Query, span: Span) -> Iterator[tuple[int, spend.Spend]]:
        for row_days, rows in search_days(client, AD_SPEND_DAILY, query, spend.SPEND_DECODER, span):
            yield from zip(row_days, spend.read_spend(rows, query.resource), strict=True)

    @property
    def has_ended(self) -> bool:
        return self._next is None

    @property
    def next_day(self) -> int:
        """Give the day of the next row, or 0 once the reply has ended."""
        return self._next[0] if self._next else 0

    def take(self, day: int) -> list[spend.Spend]:
        """Take the next rows, as long as they are of this day."""
        spends = []
        while self._next and self._next[0] == day:
            spends.append(self._next[1])
            self._next = next(self._rows, None)
        return spends
