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
from source_google_ads.readers.daily.reader import DailyReader
from source_google_ads.readers.daily.report import search_days
from source_google_ads.readers.daily.windows import REOPENED_DAYS, WEEKLY_READ_DAYS
from source_google_ads.readers.empty_answers import MANY
from source_google_ads.readers.queries import within
from source_google_ads.state.positions import SpendCursor

# Google keeps 37 months of days.
_MOST_DAYS_KEPT = 37 * 31


class SpendReader:
    """Reads ad_spend_daily by day and, once a day, the conversion actions that `attribution_setting` describes."""

    columns = spend.SPEND_COLUMNS
    identity = spend.SPEND_IDENTITY

    def __init__(self, context: StreamContext[SpendCursor]) -> None:
        self._context = context
        self._today = datetime.fromtimestamp(context.now, UTC).toordinal()
        self._layout = spend.SpendLayout(context.selected)
        self._daily = DailyReader(context, self)
        self.resend_unconfirmed, self.resend = self._daily.resend_unconfirmed, self._daily.resend
        self.note_lost_columns = self._daily.note_lost_columns
        self.rebuild_from_table, self.columns_for_rebuild = (
            self._daily.rebuild_from_table,
            self._daily.columns_for_rebuild,
        )

    def note_config(self, account: Account) -> None:
        self._daily.note_config(account)
        cursor = self._context.state.cursor(account.id)
        if cursor.client_key != (client_key := digest(self._owner(account).client_key)):
            # The new client key changes every row, so every day has to be read again.
            cursor.client_key, cursor.is_stale = client_key, True
            cursor.settled, cursor.days_with_lost_columns, cursor.days_to_resend = [], [], []

    def reads(self, account: Account, is_due: bool) -> Sequence[Read[Any]]:
        context, cursor = self._context, self._context.state.cursor(account.id)
        reads = self._daily.reads(account, is_due)
        is_stale = schedule.is_due(cursor.attribution_at, context.config.reread_interval, context.now)
        return (
            [_AttributionRead(cursor, account.today(context.now).toordinal(), context.now), *reads]
            if is_stale and is_due and reads[0].days
            else reads
        )

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        return partial(self._fetch, self._owner(account), self._days_with_ads(account.id), check_reply_end)

    def _days_with_ads(self, account_id: str) -> list[Span]:
        """If the cursor does not have them, as after an upgrade or lost state, ask the table or the ledger."""
        state, cursor = self._context.state, self._context.state.cursor(account_id)
        if cursor.days_with_ads is None and state.table_days and (cursor.polled_at or cursor.repairs):
            cursor.days_with_ads = days.spans_of(state.table_days.with_ads(account_id))
        elif cursor.days_with_ads is None:
            cursor.days_with_ads = days.spans_of(self._days_with_ads_in_ledger(account_id))
        return cursor.days_with_ads

    def _days_with_ads_in_ledger(self, account_id: str) -> Iterator[int]:
        ledger = self._context.state.ledgers.of(account_id)
        for day in range(self._today - _MOST_DAYS_KEPT, self._today + 2):
            contents = ledger.recall(day)
            if contents and any(map(spend.is_of_an_ad, contents.keys or ())):
                yield day

    def note_sent(self, account: Account, item: Days) -> None:
        cursor, first = self._context.state.cursor(account.id), item.span.first
        cursor.days_with_ads = days.without(self._days_with_ads(account.id), item.span)
        if any(map(spend.is_of_an_ad, item.snapshot.keys)):
            cursor.days_with_ads = days.joined(cursor.days_with_ads, Span(first, first))

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        return spend.columns_of(fields)

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        return self._layout.tombstones(keys, self._owner(account), day)

    def _fetch(
        self,
        owner: spend.Owner,
        days_with_ads: Sequence[Span],
        check_reply_end: ReplyEndCheck,
        client: Client,
        span: Span,
    ) -> Iterator[DatedRows]:
        # Query ads before campaigns, so that spend between the 2 queries cannot make the remainder negative.
        ads = _Reply(client, AD_SPEND_DAILY.query, span)
        campaigns = _Reply(client, AD_SPEND_DAILY.companions[0], span)
        if campaigns.day and not ads.day and span.first < self._today - REOPENED_DAYS:
            # No later poll reads these days, and their rows would be the campaigns' for good. So ask once more.
            ads = _Reply(client, AD_SPEND_DAILY.query, span)
        days_without_ads = None
        while day := max(ads.day, campaigns.day):
            if not campaigns.day:
                check_reply_end(day, MANY)  # what an ad spends, its campaign spends too
            if not ads.day and days.holds(days_with_ads, day):
                days_without_ads = days_without_ads or days.count_within(days_with_ads, Span(span.first, day))
                check_reply_end(day, days_without_ads)
            spends = ads.take(day)
            spends += spend.outside_ads(campaigns.take(day), spends)
            yield (
                [day] * len(spends),
                self._layout.convert(spends, owner, day_text(day), client.field_selection.left_out),
            )

    def _owner(self, account: Account) -> spend.Owner:
        client_key = self._context.config.client_keys.get(account.id, account.id)
        attribution = self._context.state.cursor(account.id).attribution
        return spend.Owner(account.id, client_key, account.currency, attribution)


@dataclass(eq=False)
class _AttributionRead(Read[str]):
    """A read of the attribution models and windows of an account's conversion actions."""

    cursor: SpendCursor
    today: int
    now: int

    def start(self) -> Fetch[str]:
        return lambda client: [[self._fetch(client)]]

    def _fetch(self, client: Client) -> str:
        actions, converting = client.search_all(COUNTED_ACTIONS), []
        listed = (row["conversionAction"] for row in actions)
        # A campaign's goals can count an action whatever its flags say, so check which actions have conversions.
        if any(each.get("status") == "ENABLED" and not spend.counts_by_its_flags(each) for each in listed):
            rows = client.search_all(within(CONVERSIONS_BY_ACTION, Span(self.today - WEEKLY_READ_DAYS, self.today)))
            converting = [
                row["segments"]["conversionAction"] for row in rows if row.get("metrics", {}).get("conversions")
            ]
        return spend.attribution_setting(actions, converting)

    def take(self, item: str) -> Delivery:
        self.cursor.attribution, self.cursor.attribution_at = item, self.now
        return Delivery()


class _Reply:
    """The rows of one of the two queries, taken day by day, newest first."""

    def __init__(self, client: Client, query: Query, span: Span) -> None:
        self._rows = (
            dated_spend
            for row_days, rows in search_days(client, AD_SPEND_DAILY, query, spend.SPEND_DECODER, span)
            for dated_spend in zip(row_days, spend.read_spend(rows, query.resource), strict=True)
        )
        self._next = next(self._rows, None)

    @property
    def day(self) -> int:
        """Give the day of the next row, or 0 once the reply has ended."""
        return self._next[0] if self._next else 0

    def take(self, day: int) -> list[spend.Spend]:
        spends = []
        while self._next and self._next[0] == day:
            spends.append(self._next[1])
            self._next = next(self._rows, None)
        return spends
