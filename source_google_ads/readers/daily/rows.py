"""What differs between a report, a log and ad_spend_daily: their rows."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from source_google_ads.catalog.records.ids import Identity
from source_google_ads.catalog.records.layout import Properties
from source_google_ads.google.accounts.account import Account
from source_google_ads.readers.daily.attributes import AttributeWatch
from source_google_ads.readers.daily.day_ranges import Days, ReplyEndCheck, SpanFetch


class DailyRows(Protocol):
    """Where a daily stream's rows come from."""

    columns: Properties
    identity: Identity

    def fetcher(self, account: Account, watch: AttributeWatch, check_reply_end: ReplyEndCheck) -> SpanFetch:
        """On the main thread: make the function with which a worker fetches this account's rows."""

    def note_sent(self, account: Account, item: Days) -> None:
        """Note that the table now has these days as they were read."""

    def columns_of(self, fields: Iterable[str]) -> Iterable[str]:
        """Name the columns that are made from these fields of Google's."""

    def tombstones(self, account: Account, day: str, keys: Sequence[str]) -> list[bytes]:
        """Write tombstones for the keys that Google no longer returns."""
