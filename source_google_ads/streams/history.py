"""The stream of another stream's past versions, such as campaign_history."""

from collections.abc import Iterator
from typing import Any

from source_google_ads.state.ledgers.ledger import Needs
from source_google_ads.state.ledgers.size_limit import LedgerKind
from source_google_ads.state.positions import DailyCursor
from source_google_ads.state.saved import StreamState
from source_google_ads.streams.report import ReportStream
from source_google_ads.streams.resource import ResourceStream


class HistoryStream(ResourceStream):
    """Every version of an entity or re-read row that a sync has seen. No version is ever deleted.

    It is read like its base stream. Read together with that, it reuses the base's answers and costs no operations.

    Its ledgers only keep an unchanged row from becoming a new version. So it gives them up when another stream's keys
    need the room, and goes on with a warning.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        return LedgerKind.NAMES

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        yield from super().size_warnings(state)
        yield from self._warn_of_dropped_ledgers(state, consequence="a version may repeat")


class ReportHistoryStream(ReportStream):
    """A report's figures as they stood: a version of a row when its day has ended, and one for each restatement.

    Read together with its report, it takes that one's answers and costs no operations. Its ledgers shrink like a
    report's, and give way to other streams' keys, since the report's can stand in for them.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        return LedgerKind.NAMES

    def ledger_needs(self, state: StreamState[DailyCursor], now: int) -> Needs:
        """Let the days that Google no longer changes go first, and the window's fingerprints last."""
        needs = super().ledger_needs(state, now)
        return needs._replace(
            first_partition=self._first_day_to_read_again(state, now),
            trimmed_last_from=needs.first_own_keys - self.config.lookback_of(self.resource),
        )

    def too_large_advice(self) -> str | None:
        return None if self.config.ledger_store else "Set ledger_store to a bucket or folder."

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        yield from self._warn_of_dropped_ledgers(state, consequence="a version may repeat")
