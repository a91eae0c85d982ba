"""The stream of a log, such as change_event. Its reader is in readers/daily/."""

from collections.abc import Iterator
from typing import Any

from source_google_ads.state.ledgers.size_limit import LedgerKind
from source_google_ads.state.saved import StreamState
from source_google_ads.streams.resource import ResourceStream


class LogStream(ResourceStream):
    """Events, each sent once and never deleted, even when Google no longer keeps it.

    Its cursor is each account's set of settled days. A sync reads the last few days again, since an event may show up
    late, and sends only the rows that are new or changed.

    Its ledgers hold those days' rows, only to avoid sending them twice. So it gives them up when another stream's keys
    need the room, and goes on with a warning.
    """

    @property
    def ledger_kind(self) -> LedgerKind:
        return LedgerKind.RECENT_ROWS

    def require_keys(self, state: StreamState[Any]) -> None:
        """A log deletes nothing, so its table is right without keys."""

    def size_warnings(self, state: StreamState[Any]) -> Iterator[str]:
        return self._warn_of_dropped_ledgers(state, consequence="its recent rows are sent at every poll")
